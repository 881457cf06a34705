//! Loading a model file, and evaluating rows with it.

use crate::decode::decode;
use crate::format::{
    self, BLOCK, Header, MAX_COST, MAX_SELF_TESTS, MAX_WORK_WORDS, Step, Structure, WEIGHTS_AT,
};
use crate::math::make_finite;
use crate::ops::paired;
use crate::ops::{Op, Operands};
use crate::step::{Memory, Written};
use crate::{Error, Isa, operators};

/// Steps kept decoded. Small models then spend nothing on decoding, and for large ones it is
/// little beside their work, so a program of any length needs no more memory than this.
const DECODED_STEPS: usize = if cfg!(target_os = "none") { 4 } else { 12 };

/// A model whose plan serves no whole block takes up to this many rows at once, in this many words.
const PART_BLOCK: (usize, usize) = (32, 128 * 1024);

/// A checked model file. It borrows the file and holds no other state, so threads can share it;
/// each brings its own working memory.
#[derive(Clone, Debug)]
pub struct Model<'a> {
    structure: Structure<'a>,
    weights: &'a [u32],
    first_steps: heapless::Vec<Step, DECODED_STEPS>,
    later_steps: &'a [u8],
    isa: Isa,
    cost: u64,
    /// Runs an operator, if it is one that the model was loaded with.
    run_op: fn(&Op, Isa, &mut Operands) -> Option<()>,
    /// Whether the program is one step, whose buffers are simply the caller's.
    direct: bool,
    /// The rows that a batch takes at once.
    block: u8,
    /// Whether each step takes them all in one run. Otherwise it takes them in turn, each with
    /// working memory of its own, and is decoded once for them all.
    packed: bool,
}

const CHANGED: Error = Error::Invalid("it changed after loading");

fn check_length(name: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Buffer { name, expected, found }) }
}

impl<'a> Model<'a> {
    /// Checks `file`, which must start on a four-byte boundary, and picks the fastest
    /// instruction set that this processor has.
    pub fn load(file: &'a [u8]) -> Result<Self, Error> {
        Self::load_only::<{ operators::ALL }>(file)
    }

    /// As [`Self::load`], but it refuses a file that needs more than this set of [`operators`].
    /// A program that loads all its models so holds no code for the others.
    pub fn load_only<const SET: u32>(file: &'a [u8]) -> Result<Self, Error> {
        let header = Header::read(file)?;
        if file.len() != header.length as usize {
            return Err(Error::Length { expected: header.length, found: file.len() });
        }
        if format::checksum(file) != header.checksum {
            return Err(Error::Checksum);
        }
        let (weights, structure) = (header.weight_words as usize)
            .checked_mul(4)
            .and_then(|length| file.get(WEIGHTS_AT..)?.split_at_checked(length))
            .ok_or(Error::Invalid("the weights reach past its end"))?;
        let weights = bytemuck::try_cast_slice(weights).map_err(|_| Error::Misaligned)?;
        let Ok((structure, [])) = postcard::take_from_bytes::<Structure>(structure) else {
            return Err(Error::Invalid("its structure cannot be decoded"));
        };
        let size = 1..=MAX_WORK_WORDS / if structure.blocks { BLOCK as u32 } else { 1 };
        if !size.contains(&structure.inputs)
            || !size.contains(&structure.outputs)
            || structure.work_words > *size.end()
        {
            return Err(Error::Invalid("a row or the working memory is empty or too large"));
        }
        let vectors = structure.self_test.of::<f32>(weights);
        let vector = (structure.inputs + structure.outputs) as usize;
        if !vectors.is_some_and(|vectors| vectors.len().is_multiple_of(vector)) {
            return Err(Error::Invalid("its self-test vectors are not whole"));
        }
        if structure.self_test.count as usize / vector.max(1) > MAX_SELF_TESTS {
            return Err(Error::Invalid("it has more than 16 self-test vectors"));
        }
        let mut model = Self {
            structure,
            weights,
            first_steps: heapless::Vec::new(),
            later_steps: &[],
            isa: Isa::best(),
            cost: structure.outputs.into(),
            run_op: Op::run::<SET>,
            direct: false,
            block: if structure.blocks {
                BLOCK
            } else {
                (PART_BLOCK.1 / (structure.work_words as usize + 1)).clamp(1, PART_BLOCK.0)
            } as u8,
            packed: true,
        };
        model.check_program::<SET>()?;
        Ok(model)
    }

    fn check_program<const SET: u32>(&mut self) -> Result<(), Error> {
        let (mut program, mut written) = (self.structure.program, Written::default());
        for index in 0..u32::MAX {
            let fault = |fault| Error::Step { step: index, fault };
            let step = decode(&mut program)
                .ok_or(fault("the operator is not one that this runtime knows: update offblock"))?;
            step.check::<SET>(&self.structure, self.weights).map_err(fault)?;
            self.cost = self.cost.saturating_add(self.step_cost(&step));
            if self.cost > MAX_COST {
                return Err(fault("a row's cost passes the limit of 2^32 operations"));
            }
            if self.isa.takes_blocks() && !self.structure.blocks {
                self.packed &= written.packs(&step, &self.structure);
            }
            if self.first_steps.push(step).is_ok() {
                self.later_steps = program;
            }
            if program.is_empty() {
                self.direct = index == 0 && step.spans(&self.structure);
                break;
            }
        }
        Ok(())
    }

    /// The same model on another instruction set. The results have the same bits.
    pub fn with_isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// The instruction set in use.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// What the file says of itself.
    pub fn structure(&self) -> &Structure<'a> {
        &self.structure
    }

    /// The steps of the model's program.
    pub fn steps(&self) -> impl Iterator<Item = Step> + use<'a> {
        let mut program = self.structure.program;
        core::iter::from_fn(move || decode(&mut program))
    }

    /// The most operations that a row takes, whatever it holds: multiply-adds, splits of trees,
    /// and values read or written. A file loads only if this is at most [`MAX_COST`].
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// The part of [`Self::cost`] that is due to one of the model's [`Self::steps`].
    pub fn step_cost(&self, step: &Step) -> u64 {
        step.op.cost(self.weights)
    }

    /// Values in one input row.
    pub fn inputs(&self) -> usize {
        self.structure.inputs as usize
    }

    /// Values in one output row.
    pub fn outputs(&self) -> usize {
        self.structure.outputs as usize
    }

    /// Words of working memory that evaluation needs.
    pub fn work_words(&self) -> usize {
        self.structure.work_words as usize
    }

    /// Words of working memory with which [`Self::evaluate_batch`] is fastest.
    pub fn batch_work_words(&self) -> usize {
        self.work_words() * usize::from(self.block)
    }

    /// Evaluates one row. A missing input is NaN; the outputs are always finite.
    /// It fails only if a buffer has the wrong length. `work` may be longer than it must.
    #[inline]
    pub fn evaluate(
        &self,
        input: &[f32],
        output: &mut [f32],
        work: &mut [u32],
    ) -> Result<(), Error> {
        let scratch = self.check_row(input, output, work)?;
        let (true, Some(step)) = (self.direct, self.first_steps.first()) else {
            return self.run(Memory { input, output, work, rows: 1, room: 1 });
        };
        let mut operands = Operands {
            weights: self.weights,
            sources: [input, &[]],
            target: output,
            scratch,
            rows: 1,
        };
        (self.run_op)(&step.op, self.isa, &mut operands).ok_or(CHANGED)?;
        make_finite(operands.target);
        Ok(())
    }

    /// As [`Self::evaluate`], for profiling: `around` is given each step in turn, and a function
    /// that runs it. It must call that function, and may do so again and again.
    pub fn evaluate_with(
        &self,
        input: &[f32],
        output: &mut [f32],
        work: &mut [u32],
        mut around: impl FnMut(&Step, &mut dyn FnMut()),
    ) -> Result<(), Error> {
        let work = self.check_row(input, output, work)?;
        let memory = Memory { input, output, work, rows: 1, room: 1 };
        self.run_each(memory, |step, operands| {
            let mut ran = None;
            around(step, &mut || ran = (self.run_op)(&step.op, self.isa, operands));
            ran
        })
    }

    /// Checks the buffers for one row, and returns the part of `work` that it needs.
    #[inline(always)]
    fn check_row<'m>(
        &self,
        input: &[f32],
        output: &[f32],
        work: &'m mut [u32],
    ) -> Result<&'m mut [u32], Error> {
        check_length("input", input.len(), self.inputs())?;
        check_length("output", output.len(), self.outputs())?;
        let (expected, found) = (self.work_words(), work.len());
        work.get_mut(..expected).ok_or(Error::Buffer { name: "work", expected, found })
    }

    /// Evaluates rows that lie one after the other, with the same bits as [`Self::evaluate`].
    /// With less `work` than [`Self::batch_work_words`] it takes them one at a time.
    pub fn evaluate_batch(
        &self,
        inputs: &[f32],
        outputs: &mut [f32],
        work: &mut [u32],
    ) -> Result<(), Error> {
        let (input_row, output_row) = (self.inputs().max(1), self.outputs());
        let mut left = inputs.len().div_ceil(input_row);
        check_length("input", inputs.len(), left * input_row)?;
        check_length("output", outputs.len(), left.saturating_mul(output_row))?;
        check_length("work", work.len().min(self.work_words()), self.work_words())?;
        let blocks = self.isa.takes_blocks() && work.len() >= self.batch_work_words();
        let room = if blocks { self.block.into() } else { 1 };
        let outputs = outputs.chunks_mut((room * output_row).max(1));
        for (input, output) in paired(inputs.chunks((room * input_row).max(1)), outputs) {
            let rows = left.min(room);
            let memory = Memory { input, output, work, rows, room };
            if self.packed || !blocks { self.run(memory) } else { self.run_in_turn(memory) }?;
            left -= rows;
        }
        Ok(())
    }

    #[inline(never)]
    fn run(&self, memory: Memory) -> Result<(), Error> {
        self.run_each(memory, |step, operands| (self.run_op)(&step.op, self.isa, operands))
    }

    #[inline(never)]
    fn run_in_turn(&self, memory: Memory) -> Result<(), Error> {
        self.each_step(|step| {
            let (mut input, mut output, mut work) =
                (memory.input, &mut *memory.output, &mut *memory.work);
            for _ in 0..memory.rows {
                let mut row = Memory {
                    input: input.split_off(..self.inputs())?,
                    output: output.split_off_mut(..self.outputs())?,
                    work: work.split_off_mut(..self.work_words())?,
                    rows: 1,
                    room: 1,
                };
                (self.run_op)(&step.op, self.isa, &mut step.operands(self.weights, &mut row)?)?;
            }
            Some(())
        })?;
        make_finite(memory.output);
        Ok(())
    }

    #[inline(always)]
    fn run_each(
        &self,
        mut memory: Memory,
        mut run: impl FnMut(&Step, &mut Operands) -> Option<()>,
    ) -> Result<(), Error> {
        self.each_step(|step| run(step, &mut step.operands(self.weights, &mut memory)?))?;
        make_finite(memory.output);
        Ok(())
    }

    #[inline(always)]
    fn each_step(&self, mut take: impl FnMut(&Step) -> Option<()>) -> Result<(), Error> {
        let (mut first, mut later) = (self.first_steps.iter(), self.later_steps);
        loop {
            let decoded;
            let step = match first.next() {
                Some(step) => step,
                None if later.is_empty() => return Ok(()),
                None => {
                    decoded = decode(&mut later);
                    decoded.as_ref().ok_or(CHANGED)?
                }
            };
            take(step).ok_or(CHANGED)?;
        }
    }

    /// The self-test vectors: input rows, each with the output that it must give.
    pub fn self_test_vectors(&self) -> impl Iterator<Item = (&'a [f32], &'a [f32])> + use<'a> {
        let (inputs, vector) = (self.inputs(), self.inputs() + self.outputs());
        let vectors = self.structure.self_test.of::<f32>(self.weights).unwrap_or_default();
        vectors.chunks_exact(vector.max(1)).filter_map(move |row| row.split_at_checked(inputs))
    }

    /// Evaluates the self-test vectors and requires their stored bits.
    /// `work` needs [`Self::work_words`] and [`Self::outputs`] words together.
    pub fn self_test(&self, work: &mut [u32]) -> Result<(), Error> {
        let (expected, found) = (self.work_words() + self.outputs(), work.len());
        let (output, work) = work
            .get_mut(..expected)
            .and_then(|work| work.split_at_mut_checked(self.outputs()))
            .ok_or(Error::Buffer { name: "work", expected, found })?;
        for (index, (input, stored)) in self.self_test_vectors().enumerate() {
            self.evaluate(input, bytemuck::must_cast_slice_mut(output), work)?;
            if output != bytemuck::must_cast_slice::<f32, u32>(stored) {
                return Err(Error::SelfTest(index as u32));
            }
        }
        Ok(())
    }
}
