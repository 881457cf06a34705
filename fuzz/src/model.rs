//! The model loader, and then evaluation on every instruction set and as a forecaster.
//! The length and the checksum are repaired first, so that the loader's other checks are met.

use crate::{Target, encoded, fixtures, state};
use offblock::model_file::{ModelFile, evaluate};
use offblock::specimens::{self, AWKWARD};
use offblock_airport::{Forecaster, Kiosk, Setup};
use offblock_runtime::format::{self, Buffer, Header, Place, Section, Step, Structure, WEIGHTS_AT};
use offblock_runtime::ops::Op;
use offblock_runtime::{Error, Isa, Model};

pub(crate) const TARGET: Target = Target { name: "model", check, samples, words: None };

/// A model that costs more than this, or needs more words, is loaded but not evaluated.
const MOST_COST: u64 = 1 << 19;
const MOST_WORDS: usize = 1 << 19;
/// Larger files make slow samples, and hold no other operators.
const LARGEST_SAMPLE: usize = 64 << 10;
/// Where this spare byte of the header is set, one operator stands in place of the structure.
/// Its buffers are laid out for it, so that a change to its shape is not simply refused.
const ALONE: usize = size_of::<Header>();

/// A file's header and weights, and what follows them.
fn split(file: &[u8]) -> Option<(&[u8], &[u8])> {
    file.split_at_checked(WEIGHTS_AT + 4 * Header::read(file).ok()?.weight_words as usize)
}

fn sealed(mut file: Vec<u8>) -> Vec<u8> {
    let (length, at) = (file.len() as u32, std::mem::offset_of!(Header, length));
    file.iter_mut().skip(at).zip(length.to_le_bytes()).for_each(|(old, new)| *old = new);
    format::seal(&mut file);
    file
}

/// The same weights under another structure.
fn restructured(file: &[u8], structure: &Structure) -> Vec<u8> {
    sealed([split(file).expect("it has its weights").0, &encoded(structure)].concat())
}

/// The same weights under another setup.
pub fn with_setup(file: &ModelFile, setup: &Setup) -> ModelFile {
    let structure = Structure { application: &encoded(setup), ..*file.model().structure() };
    ModelFile::new(&restructured(file.bytes(), &structure)).unwrap()
}

/// A file of one step. Its operands lie in the input row, one after the other.
fn around_one_operator(bytes: &[u8]) -> Option<Vec<u8>> {
    let op: Op = postcard::from_bytes(split(bytes)?.1).ok()?;
    let shape = op.shape();
    let [first, second, target, scratch] =
        [shape.sources[0], shape.sources[1], shape.target, shape.scratch].map(|it| it as u32);
    let row = |at, words| Buffer { place: Place::Row, at, words };
    let step = Step {
        op,
        sources: [row(0, first), if second == 0 { Buffer::default() } else { row(first, second) }],
        target: row(0, target),
        scratch: Buffer { words: scratch, ..Buffer::default() },
    };
    let structure = Structure {
        kind: "",
        inputs: first.saturating_add(second).max(1),
        outputs: target,
        input_names: "",
        output_names: "",
        work_words: scratch,
        blocks: second == 0 && bytes[ALONE] % 2 == 1,
        program: &encoded(&step),
        self_test: Section::default(),
        application: &[],
        provenance: "",
    };
    Some(restructured(bytes, &structure))
}

/// Whether each step reads a buffer just as an earlier one left it, and a step writes the outputs,
/// as in every plan of the compiler's. Any other plan reads what the caller's memory held.
fn reads_only_what_it_wrote(model: &Model) -> bool {
    let (mut live, mut has_outputs) = (Vec::<Buffer>::new(), false);
    for Step { sources, target, scratch, .. } in model.steps() {
        if !sources.iter().all(|it| it.words == 0 || it.place == Place::Row || live.contains(it)) {
            return false;
        }
        for new in [target, scratch].iter().filter(|it| it.place == Place::Work) {
            live.retain(|old| old.at + old.words <= new.at || new.at + new.words <= old.at);
        }
        match target.place {
            Place::Work => live.push(target),
            Place::Row => has_outputs |= target.words as usize == model.outputs(),
        }
    }
    has_outputs
}

/// Rows of ordinary values, of awkward ones, and of both.
fn rows(inputs: usize, count: usize) -> Vec<f32> {
    let value = |at: usize| match (at / inputs % 3, at.wrapping_mul(0x9e37_79b1) >> 16) {
        (0, drawn) => (drawn % 801) as f32 / 20.0 - 10.0,
        (1, drawn) if drawn % 8 != 0 => (drawn % 41) as f32 / 10.0 - 2.0,
        (_, drawn) => AWKWARD[drawn / 8 % AWKWARD.len()],
    };
    (0..inputs * count).map(value).collect()
}

/// Requires finite outputs, with the same bits on every instruction set, singly and in a batch,
/// whatever the memory held.
pub fn assert_evaluates_alike(model: &Model, rows: &[f32]) {
    let is_exact = reads_only_what_it_wrote(model);
    let mut expected = None;
    for isa in Isa::available() {
        let model = model.clone().with_isa(isa);
        let batch = evaluate(&model, rows).unwrap();
        let mut singly = vec![f32::NAN; batch.len()];
        model
            .evaluate_batch(rows, &mut singly, &mut vec![0x7f80_8000; model.work_words()])
            .unwrap();
        for (way, outputs) in [("in a batch", batch), ("singly", singly)] {
            assert!(outputs.iter().all(|x| x.is_finite()), "{}, {way}", isa.name());
            let bits: Vec<u32> = bytemuck::cast_vec(outputs);
            let expected = expected.get_or_insert_with(|| bits.clone());
            let differing = expected.iter().zip(&bits).enumerate().find(|(_, (a, b))| a != b);
            assert!(
                !is_exact || differing.is_none(),
                "{}, {way}: {differing:x?} from {:?}",
                isa.name(),
                Vec::from_iter(model.steps())
            );
        }
    }
}

fn forecast_a_day(forecaster: &Forecaster) {
    let words = Kiosk::words(forecaster);
    if words <= MOST_WORDS {
        match Kiosk::new(forecaster, &mut vec![0; words]) {
            Ok(mut kiosk) => state::live_through_a_short_day(&mut kiosk),
            Err(error) => assert!(matches!(error, Error::SelfTest(_)), "{error}"),
        }
    }
}

fn check(bytes: &[u8]) -> bool {
    let bytes = match bytes.get(ALONE) {
        None | Some(0) => sealed(bytes.to_vec()),
        Some(_) => around_one_operator(bytes).unwrap_or_default(),
    };
    let Ok(file) = ModelFile::new(&bytes) else { return false };
    let model = file.model();
    assert!(model.cost() <= format::MAX_COST);
    let words = model.batch_work_words().max(model.inputs()).max(model.outputs());
    if model.cost() <= MOST_COST && words <= MOST_WORDS {
        // Forests go another way with 16 rows or more.
        let count = if model.cost() < MOST_COST / 64 { 17 } else { 2 };
        assert_evaluates_alike(&model, &rows(model.inputs(), count));
        if let Ok(forecaster) = Forecaster::new(model) {
            forecast_a_day(&forecaster);
        }
    }
    true
}

fn samples() -> Vec<Vec<u8>> {
    let (mut samples, mut names) = (Vec::new(), Vec::new());
    let mut files = Vec::from_iter(specimens::all().into_iter().map(|specimen| specimen.file));
    files.sort_by_key(|file| file.bytes().len());
    for file in files.iter().chain(&fixtures()).filter(|it| it.bytes().len() <= LARGEST_SAMPLE) {
        // With its self-test, a kiosk would refuse a model whose weights have changed.
        let (model, self_test) = (file.model(), Section::default());
        let bare = Structure { self_test, provenance: "", input_names: "", ..*model.structure() };
        samples.push(restructured(file.bytes(), &bare));
        for Step { op, .. } in model.steps() {
            names.push(op.name());
            if names.iter().filter(|&&name| name == op.name()).count() <= 6 {
                samples.push([split(file.bytes()).unwrap().0, &encoded(&op)].concat());
                samples.last_mut().unwrap()[ALONE] = 1;
            }
        }
    }
    samples.push(files[0].bytes().to_vec());
    samples
}
