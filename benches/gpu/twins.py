"""offblock's three networks in PyTorch, layer for layer, with the same optimiser and batch."""

import time

import torch
from torch import nn
from torch.nn import functional as F


class Dcnn(nn.Module):
    def __init__(self, depth, side, channels=16):
        super().__init__()

        def layer(inputs):
            convolution = nn.Conv2d(inputs, channels, 3, padding=1, bias=False)
            return [convolution, nn.BatchNorm2d(channels)]

        def stage(blocks):
            return nn.ModuleList(
                nn.Sequential(*layer(channels), nn.ReLU(), *layer(channels)) for _ in range(2 * blocks)
            )

        self.side, self.inputs, self.outputs = side, side * side, 5
        self.gains, self.shifts = (nn.Parameter(torch.zeros(side * side)) for _ in range(2))
        self.first = nn.Sequential(*layer(1), nn.ReLU())
        self.stages = nn.ModuleList(stage((depth // 4 - 1 + at) // 3) for at in range(3))
        self.head = nn.Linear(channels, 5)

    def loss(self, rows, targets):
        x = torch.tanh(rows * (self.gains + 1) + self.shifts)
        x = self.first(x.view(-1, 1, self.side, self.side))
        for at, stage in enumerate(self.stages):
            x = F.max_pool2d(x, 3, 2, 1) if at else x
            for index, module in enumerate(stage):
                x = torch.add(x, module(x), alpha=(0.2, 0.1)[index % 2])
        return F.cross_entropy(self.head(x.mean((2, 3))), targets)


class Branch(nn.Module):
    def __init__(self, airports, width=8, heads=2, units=16):
        super().__init__()
        self.heads, self.units = heads, units
        self.embeddings = nn.Parameter(torch.rand(airports, 8))
        self.register_buffer("loops", torch.eye(airports))
        self.convolution = nn.Linear(2, width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.gates = nn.Linear(width + units, 2 * units)
        self.candidate = nn.Linear(width + units, units)
        self.score = nn.Sequential(nn.Linear(units, 8), nn.Tanh(), nn.Linear(8, 1))
        self.head = nn.Linear(units, 5)

    def forward(self, x):
        rows, days, airports, _ = x.shape
        graph = self.loops + torch.softmax(F.relu(self.embeddings @ self.embeddings.T), 1)
        x = self.convolution(graph @ x)
        parts = self.project(x).view(rows * days, airports, 3 * self.heads, -1).transpose(1, 2)
        attended = F.scaled_dot_product_attention(*parts.chunk(3, 1))
        x = x + self.merge(attended.transpose(1, 2).reshape(x.shape))
        # The reset gate comes before the matrix, so this is not the GRU that cuDNN has.
        state, states = x.new_zeros(rows, airports, self.units), []
        for day in x.unbind(1):
            update, reset = torch.sigmoid(self.gates(torch.cat([day, state], 2))).chunk(2, 2)
            fresh = torch.tanh(self.candidate(torch.cat([day, reset * state], 2)))
            state = torch.lerp(fresh, state, update)
            states.append(state)
        states = torch.stack(states)
        return self.head((torch.softmax(self.score(states), 0) * states).sum(0))


class MagcGru(nn.Module):
    COLUMNS = [14, 4, 6, 5, 5, 1, 5, 5]

    def __init__(self, airports):
        super().__init__()
        self.airports = airports
        self.inputs, self.outputs = airports * sum(self.COLUMNS), airports * 5
        self.branches = nn.ModuleList(Branch(airports) for _ in range(3))
        self.levels, self.yesterday = nn.Linear(5, 5), nn.Linear(1, 5)
        self.own = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 5))
        self.upstream = nn.Parameter(torch.zeros(airports, airports))
        self.fusion = nn.Parameter(torch.full((6, 1, airports, 5), 0.25))

    def loss(self, rows, targets):
        count, airports = len(rows), self.airports
        tables = rows.split([airports * columns for columns in self.COLUMNS], 1)
        parts = [it(x.view(count, -1, airports, 2)) for it, x in zip(self.branches, tables)]
        levels, own, yesterday, weights, usual = (x.view(count, airports, -1) for x in tables[3:])
        parts += [self.levels(levels), self.own(own), self.yesterday(self.upstream @ yesterday)]
        fused = (torch.stack(parts) * self.fusion).sum(0)
        return F.l1_loss((fused * weights + usual).flatten(1), targets)


class Encoders(nn.Module):
    def __init__(self, airports):
        super().__init__()
        self.airports, self.inputs, self.outputs = airports, airports * 48, airports
        self.register_buffer("graph", torch.rand(airports, airports) / airports)
        self.lstm = nn.LSTM(3, 16)
        self.first, self.second, self.head = nn.Linear(12, 16), nn.Linear(16, 8), nn.Linear(24, 1)

    def loss(self, rows, targets):
        count, airports = len(rows), self.airports
        hours, near = rows.split([airports * 36, airports * 12], 1)
        hours = hours.view(count, 12, airports, 3).transpose(0, 1).reshape(12, -1, 3)
        temporal = self.lstm(hours)[1][0].view(count, airports, 16)
        hidden = F.relu(self.first(self.graph @ near.view(count, airports, 12)))
        encodings = torch.cat([temporal, self.second(self.graph @ hidden)], 2)
        return F.l1_loss(self.head(encodings).flatten(1), targets)


def milliseconds_a_step(network, batch, steps=40, rounds=5):
    """The median round of eager steps, with the data on the card and one wait a round."""
    torch.backends.cudnn.benchmark = True
    network = network.cuda()
    rows = torch.randn(4096, network.inputs, device="cuda")
    targets = torch.softmax(torch.randn(4096, network.outputs, device="cuda"), 1)
    optimiser = torch.optim.AdamW(network.parameters(), 0.001, fused=True)
    times = []
    for _ in range(1 + rounds):
        order = torch.randint(4096, (steps, batch), device="cuda")
        torch.cuda.synchronize()
        start = time.perf_counter()
        for chosen in order:
            optimiser.zero_grad()
            network.loss(rows[chosen], targets[chosen]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / steps * 1e3)
    return sorted(times[1:])[rounds // 2]
