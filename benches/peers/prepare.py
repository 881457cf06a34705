"""Makes what the peers need, with their own Python tools. Nothing here is timed.

Usage: prepare.py STEP RESULT FILE... SETTINGS, where SETTINGS is a JSON object of the step's
keyword arguments. Rows are raw f32 values. A step imports its peer itself, since each is slow to load.
"""

import json
import math
import pathlib
import subprocess
import sys

import numpy


def table(rows, width):
    return numpy.fromfile(rows, dtype="<f4").reshape(-1, width)


def train(result, rows, *, width, trees, leaves, categories):
    """A LightGBM text model. The last value of each row is its label."""
    import lightgbm

    rows = table(rows, width + 1)
    data = lightgbm.Dataset(rows[:, :-1], rows[:, -1], categorical_feature=categories)
    settings = dict(num_leaves=leaves, learning_rate=0.05, feature_fraction=0.7, seed=1)
    settings |= dict(deterministic=True, force_col_wise=True, num_threads=1, verbosity=-1)
    lightgbm.train(settings, data, trees).save_model(result)


def lleaves(result, model, *, block):
    import lleaves

    code = result.with_suffix(".o")
    lleaves.Model(model_file=model).compile(cache=code, fblocksize=block)
    subprocess.run(["cc", "-shared", "-Wl,-z,notext", code, "-lm", "-o", result], check=True)


def tl2cgen(result, model, rows, *, width, quantize):
    """Branches are annotated with how often the rows take them, as TL2cgen's manual advises."""
    import tl2cgen
    import treelite

    model, counts = treelite.frontend.load_lightgbm_model(model), result.with_suffix(".json")
    tl2cgen.annotate_branch(model, tl2cgen.DMatrix(table(rows, width).astype(float)), counts)
    settings = dict(annotate_in=str(counts), quantize=quantize, parallel_comp=model.num_tree // 32 + 1)
    tl2cgen.export_lib(model, "gcc", result, settings, options=["-march=native"])


def quantise(result, model, rows, *, width):
    """ONNX Runtime's manual advises static quantisation for convolutions, and dynamic for the rest."""
    import onnx
    from onnxruntime import quantization
    from onnxruntime.quantization.shape_inference import quant_pre_process

    class Rows(quantization.CalibrationDataReader):
        batches = iter([{"features": table(rows, width)}])

        def get_next(self):
            return next(self.batches, None)

    prepared = result.with_suffix(".prepared.onnx")
    quant_pre_process(model, prepared, skip_symbolic_shape=True)
    # Without VNNI its 8-bit products can saturate, unless the weights keep to 7 bits.
    settings = dict(per_channel=True, reduce_range=True, weight_type=quantization.QuantType.QInt8)
    if any(node.op_type == "Conv" for node in onnx.load(prepared).graph.node):
        settings |= dict(activation_type=quantization.QuantType.QUInt8)
        quantization.quantize_static(prepared, result, Rows(), **settings)
    else:
        quantization.quantize_dynamic(prepared, result, op_types_to_quantize=["MatMul", "LSTM"], **settings)


def emlearn(result, model, rows, *, width):
    """A Cortex-M4 program of emlearn's loadable form, for trees on whole numbers that fit an int16."""
    import emlearn
    import lightgbm

    trees, nodes, leaves = lightgbm.Booster(model_file=model).dump_model()["tree_info"], [], []

    def add(node):
        if "leaf_value" in node:
            # emlearn averages its trees, where LightGBM adds them.
            leaves.append(node["leaf_value"] * len(trees))
            return -len(leaves)
        at, split = len(nodes), [node["split_feature"], math.floor(node["threshold"]) + 1]
        nodes.append(split)
        split += [add(node["left_child"]), add(node["right_child"])]
        return at

    roots = [add(tree["tree_structure"]) for tree in trees]
    forest = emlearn.trees.generate_c_loadable(
        (nodes, roots, leaves), "forest", width, dtype="int16_t", classifier=False, leaf_bits=32
    )
    values = ",".join(map(str, table(rows, width).astype(int).flat))
    result.with_name("forest.h").write_text(f"{forest}\nconst int16_t rows[][{width}] = {{{values}}};\n")
    command = "arm-none-eabi-gcc -O3 -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -nostdlib -ffunction-sections"
    command += " -Wl,--gc-sections,--section-start=.vectors=0,--undefined=vectors,--entry=reset"
    source = pathlib.Path(__file__).with_name("emlearn.c")
    folders = ["-I", emlearn.includedir, "-I", result.parent]
    subprocess.run([*command.split(), *folders, source, "-o", result], check=True)


if __name__ == "__main__":
    step, *files, settings = sys.argv[1:]
    steps = {step.__name__: step for step in [train, lleaves, tl2cgen, quantise, emlearn]}
    steps[step](*map(pathlib.Path, files), **json.loads(settings))
