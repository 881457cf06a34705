//! Every operator, compiled and run, against references and across instruction sets.

use offblock::compile::{Labels, Program};
use offblock::graph::{
    Activation, Cell, Convolution, Graph, Image, Linear, Operation, Readout, Recurrent, Value,
    Window,
};
use offblock::model_file::{ModelFile, evaluate};
use offblock::reference;
use offblock::specimens::{self, Specimen};
use offblock::validate::Verdict;
use offblock_runtime::format::{self, LINE, WEIGHTS_AT};
use offblock_runtime::ops::Op;
use offblock_runtime::{Error, Model, operators};

fn is_forest(specimen: &Specimen) -> bool {
    matches!(specimen.graph.nodes[0].operation, Operation::Forest(_))
}

#[test]
fn every_instruction_set_gives_the_same_finite_bits_singly_and_in_batches() {
    for Specimen { name, file, rows, graph, .. } in specimens::all() {
        for count in [1, 3, 15, 16, 17, 127, 128, 129, usize::MAX] {
            let rows = &rows[rows.len().saturating_sub(count.saturating_mul(graph.inputs))..];
            let verdict = Verdict::on_host(&file, rows).unwrap();
            assert!(verdict.passed, "{name}, {count} rows: {:?}", verdict.faults);
        }
        assert!(file.evaluate(&rows).unwrap().iter().all(|x| x.is_finite()), "{name}");
    }
}

#[test]
fn results_do_not_depend_on_what_the_working_memory_held() {
    for Specimen { name, file, rows, .. } in specimens::all() {
        let (model, expected) = (file.model(), file.evaluate(&rows).unwrap());
        for filler in [u32::MAX, 0x7f80_0000, 0x5555_5555] {
            let mut outputs = vec![f32::from_bits(filler); expected.len()];
            model
                .evaluate_batch(&rows, &mut outputs, &mut vec![filler; model.batch_work_words()])
                .unwrap();
            assert_eq!(outputs, expected, "{name}");
        }
    }
}

/// A wrong leaf would be out by about 0.3, and rounding the leaves by about 0.0001.
#[test]
fn forests_reach_lightgbms_leaves_on_awkward_rows() {
    for Specimen { name, file, rows, graph, .. } in specimens::all().into_iter().filter(is_forest) {
        let ours = file.evaluate(&rows).unwrap();
        for theirs in [reference::evaluate(&graph, &rows).unwrap().outputs, graph.evaluate(&rows)] {
            assert_eq!(ours.len(), theirs.len());
            for (at, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                let theirs = theirs.clamp(f32::MIN, f32::MAX);
                assert!(
                    (ours - theirs).abs() <= 1e-3 + theirs.abs() * 1e-6,
                    "{name}, {at}: {ours} {theirs}"
                );
            }
        }
    }
}

#[test]
fn networks_agree_with_tract_and_lose_little_to_quantisation() {
    let networks = specimens::all().into_iter().filter(|specimen| !is_forest(specimen));
    for Specimen { name, file, mut rows, graph, ordinary } in networks {
        rows.truncate(ordinary);
        if matches!(graph.nodes[0].operation, Operation::Rescale(_)) {
            rows.iter_mut().step_by(7).for_each(|x| *x = f32::NAN);
        }
        let theirs = reference::evaluate(&graph, &rows).unwrap().outputs;
        let rms = |ours: Vec<f32>| {
            assert_eq!(ours.len(), theirs.len(), "{name}");
            (ours.iter().zip(&theirs).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
                / ours.len() as f32)
                .sqrt()
        };
        let size = rms(vec![0.0; theirs.len()]);
        let (float, quantised) = (rms(graph.evaluate(&rows)), rms(file.evaluate(&rows).unwrap()));
        assert!(float < size * 1e-4, "{name}: the float graph is out by {float} in {size}");
        assert!(quantised < size * 0.02, "{name}: the runtime is out by {quantised} in {size}");
    }
}

fn named(start: &str) -> Specimen {
    specimens::all().into_iter().find(|specimen| specimen.name.starts_with(start)).unwrap()
}

fn operators_of(specimen: &Specimen) -> Vec<&'static str> {
    specimen.file.model().steps().map(|step| step.op.name()).collect()
}

#[test]
fn images_are_rounded_once_and_small_networks_are_fused() {
    let mut expected = vec!["dense", "round", "convolve"];
    expected.extend(["convolve", "convolve", "pool"].repeat(2));
    expected.extend(["pool", "dense", "softmax"]);
    assert_eq!(operators_of(&named("residual network")), expected);
    assert_eq!(operators_of(&named("dense 1 x [23, 6, 1]")), ["perceptron"]);
}

/// Two units that all but cancel would magnify the error of the perceptron's cheaper activation.
#[test]
fn a_network_that_needs_an_exact_activation_is_not_fused() {
    let mut graph = Graph::new(1);
    let hidden = Linear { weights: vec![0.1, 0.2], bias: vec![0.0; 2] };
    let hidden = graph.push(Operation::Dense(hidden, Activation::Tanh), &[Value::INPUT]);
    let output = Linear { weights: vec![2.0, -1.0], bias: vec![0.0] };
    graph.push(Operation::Dense(output, Activation::Identity), &[hidden]);
    let rows = Vec::from_iter((-50..50).map(|x| x as f32 / 50.0));
    let file = Program::compile(&graph, &rows).unwrap().file(&Labels::default()).unwrap();
    assert_eq!(Vec::from_iter(file.model().steps().map(|step| step.op.name())), ["dense"; 2]);
}

/// Every weight is the largest, and every input saturates with the same sign.
#[test]
fn no_input_overflows_a_convolutions_sum() {
    let image = Image { height: 3, width: 3, channels: 100 };
    let linear = Linear { weights: vec![1.0; 900], bias: vec![0.0] };
    let (window, activation) = (Window::whole(image), Activation::Identity);
    let mut graph = Graph::new(900);
    let layer = Convolution { image, window, linear, activation };
    graph.push(Operation::Convolve(Box::new(layer)), &[Value::INPUT]);
    let file = Program::compile(&graph, &[1.0; 900]).unwrap().file(&Labels::default()).unwrap();
    for sign in [1.0, -1.0] {
        let sum = file.evaluate(&[sign * f32::INFINITY; 900]).unwrap()[0];
        assert!((sum / (sign * 8.0 * 900.0) - 1.0).abs() < 0.02, "{sum}");
    }

    let Some(Op::Convolve(layer)) = file.model().steps().last().map(|step| step.op) else {
        panic!("the last step is the convolution");
    };
    let mut bytes = file.bytes().to_vec();
    bytes[WEIGHTS_AT + 4 * (layer.at as usize + 3 * LINE)..][..225 * 4 * LINE].fill(0x80);
    format::seal(&mut bytes);
    assert!(ModelFile::new(&bytes).err().unwrap().to_string().contains("overflow"));
}

/// Vector units take a 3×3 window by Winograd's method while no input passes twice what calibration
/// saw. Here the weights are the largest, and the inputs lie on either side of that bound.
#[test]
fn a_convolution_is_exact_on_both_sides_of_its_shortcuts_bound() {
    let image = Image { height: 4, width: 4, channels: 64 };
    let linear = Linear { weights: vec![1.0; 9 * 64 * 16], bias: vec![0.0; 16] };
    let (window, activation) = (Window::square(3, 1, 1), Activation::Identity);
    let mut graph = Graph::new(image.values());
    let layer = Convolution { image, window, linear, activation };
    graph.push(Operation::Convolve(Box::new(layer)), &[Value::INPUT]);
    let file = Program::compile(&graph, &[1.0; 1024]).unwrap().file(&Labels::default()).unwrap();
    // A bit for each pixel, which is set where it is negative.
    for signs in [0, 0xffff, 0x5a5a, 0x33cc, 0x0ff0] {
        for steps in [8191.0, 8192.0, 8193.0, 16_000.0] {
            let size = steps * 8.0 / f32::from(i16::MAX);
            let row = Vec::from_iter((0..1024).map(|at| [size, -size][signs >> (at / 64) & 1]));
            let verdict = Verdict::on_host(&file, &row).unwrap();
            assert!(verdict.passed, "{signs:x}, {steps}: {:?}", verdict.faults);
            for (ours, theirs) in file.evaluate(&row).unwrap().iter().zip(graph.evaluate(&row)) {
                assert!((ours - theirs).abs() < 0.02 * 576.0 * size, "{signs:x}, {steps}");
            }
        }
    }
}

#[test]
fn a_grove_gives_the_bits_of_the_same_trees_ranked() {
    let all = specimens::all();
    let [forests, groves] =
        ["forest", "grove"].map(|kind| all.iter().filter(move |it| operators_of(it) == [kind]));
    assert_eq!([forests.clone().count(), groves.clone().count()], [8; 2]);
    for (forest, Specimen { name, file, rows, .. }) in forests.zip(groves) {
        let bits = |file: &ModelFile| bytemuck::cast_vec::<f32, u32>(file.evaluate(rows).unwrap());
        assert_eq!(bits(file), bits(&forest.file), "{name}");
    }
}

#[test]
fn a_model_has_a_cost_and_is_refused_past_the_limit() {
    let Specimen { file, .. } = named("convolution of 70 channels");
    let products = 3 * 4 * 34 * 9 * 70;
    assert!((products..products * 11 / 10).contains(&file.model().cost()));

    // Each step of each sequence multiplies 65 by 256.
    let cell = Cell::Lstm(Linear { weights: vec![0.01; 65 * 256], bias: vec![0.0; 256] });
    let layer = Recurrent { steps: 1, cell, readout: Readout::Last };
    let mut graph = Graph::new(1);
    graph.push(Operation::Recurrent(Box::new(layer)), &[Value::INPUT]);
    let file = Program::compile(&graph, &[1.0]).unwrap().file(&Labels::default()).unwrap();
    let (model, mut step) = (file.model(), file.model().steps().next().unwrap());
    let Op::Recurrent(layer) = &mut step.op else { panic!("it is a recurrent layer") };
    (layer.steps, layer.sequences) = (60_000, 5);
    let shape = step.op.shape();
    (step.sources[0].words, step.target.words) = (shape.sources[0] as u32, shape.target as u32);
    step.scratch.words = shape.scratch as u32;
    let structure = format::Structure {
        inputs: step.sources[0].words,
        outputs: step.target.words,
        work_words: step.scratch.words,
        program: &postcard::to_vec(&step).unwrap(),
        self_test: Default::default(),
        ..*model.structure()
    };
    let weights =
        WEIGHTS_AT + 4 * format::Header::read(file.bytes()).unwrap().weight_words as usize;
    let mut bytes = file.bytes()[..weights].to_vec();
    postcard::to_extend(&structure, &mut bytes).unwrap();
    let length = (bytes.len() as u32).to_le_bytes();
    bytes[12..16].copy_from_slice(&length);
    format::seal(&mut bytes);
    assert!(ModelFile::new(&bytes).err().unwrap().to_string().contains("cost passes the limit"));
}

#[test]
fn an_operator_that_the_program_left_out_is_named() {
    let Specimen { file, .. } = named("residual network");
    const SOME: u32 = operators::DENSE | operators::ELEMENTWISE;
    let refusal = Model::load_only::<SOME>(file.bytes()).unwrap_err().to_string();
    assert!(refusal.contains("step 1") && refusal.contains("operators::IMAGE"), "{refusal}");
    let model = Model::load_only::<{ SOME | operators::IMAGE }>(file.bytes()).unwrap();
    assert_eq!(model.self_test(&mut vec![0; model.work_words() + model.outputs()]), Ok(()));
}

#[test]
fn steps_decode_as_postcard_has_them_and_may_be_repeated() {
    for Specimen { name, file, rows, graph, .. } in specimens::all() {
        let (model, row) = (file.model(), &rows[..graph.inputs]);
        let (mut output, mut work) = (vec![0.0; model.outputs()], vec![0; model.work_words()]);
        let mut program = Vec::new();
        let twice = |step: &format::Step, run: &mut dyn FnMut()| {
            program.extend(postcard::to_vec(step).unwrap());
            run();
            run();
        };
        model.evaluate_with(row, &mut output, &mut work, twice).unwrap();
        assert_eq!(program, model.structure().program, "{name}");
        assert_eq!(output, file.evaluate(row).unwrap(), "{name}");
    }
}

#[test]
fn buffers_of_the_wrong_length_are_named() {
    let Specimen { file, rows, .. } = specimens::all().swap_remove(0);
    let model = file.model();
    let (row, mut work) = (&rows[..23], vec![0; model.work_words()]);
    let wrong = |name, expected, found| Err(Error::Buffer { name, expected, found });
    assert_eq!(model.evaluate(&row[1..], &mut [0.0], &mut work), wrong("input", 23, 22));
    assert_eq!(model.evaluate(row, &mut [0.0; 2], &mut work), wrong("output", 1, 2));
    assert_eq!(
        model.evaluate(row, &mut [0.0], &mut work[1..]),
        wrong("work", work.len(), work.len() - 1)
    );
    assert_eq!(model.evaluate_batch(&rows[..45], &mut [0.0; 2], &mut work), wrong("input", 46, 45));
    assert!(evaluate(&model, &[]).unwrap().is_empty());
}
