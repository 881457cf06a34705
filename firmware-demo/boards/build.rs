//! Gives each program its memory map.

fn main() {
    let memory = concat!(env!("CARGO_MANIFEST_DIR"), "/memory");
    let link = |program: &str, arguments: &[&str]| {
        for argument in arguments {
            println!("cargo::rustc-link-arg-bin={program}={argument}");
        }
    };
    let folder = |board: &str| format!("-L{memory}/{board}");
    for program in ["evaluate-m4", "footprint"] {
        link(program, &[&folder(""), &folder("mps2"), "-Tlink.x"]);
    }
    for board in ["mps2", "stm32f405"] {
        link(board, &[&folder(""), &folder(board), "-Tlink.x", "-Tdefmt.x"]);
    }
    let script = format!("-T{memory}/x86.x");
    link("evaluate-x86", &[&script, "-nostdlib", "-static", "-no-pie", "-Wl,--oformat=binary"]);
    println!("cargo::rerun-if-changed=memory");
}
