//! Each command's help has examples that the command accepts, and a shell can complete it.

use offblock_tests::{offblock, succeeds};
use std::process::Command;

/// The words of each `offblock` command in a help text, without pipes and redirections.
fn examples(help: &str) -> Vec<Vec<String>> {
    let (_, section) = help.split_once("\nExample").unwrap_or_default();
    let section = section.replace("\\\n", " ");
    let commands = section.split(['\n', '|']).map(|command| {
        let words =
            command.split_whitespace().take_while(|word| !word.starts_with(['<', '>', '#']));
        Vec::from_iter(words.map(String::from))
    });
    commands.filter(|words| words.first().is_some_and(|first| first == "offblock")).collect()
}

#[test]
fn every_command_has_examples_of_itself_that_parse() {
    let (root, folder) = (offblock::cli::command(), tempfile::tempdir().unwrap());
    root.clone().debug_assert();
    let (mut pending, mut parsed) = (vec![(&root, Vec::new())], 0);
    while let Some((command, path)) = pending.pop() {
        let inner = command.get_subcommands();
        pending.extend(inner.map(|it| (it, [&path[..], &[it.get_name()]].concat())));
        let output = offblock(folder.path()).args(&path).arg("--help").output().unwrap();
        if command.is_disable_help_flag_set() {
            // This build leaves it out.
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(!output.status.success() && said.contains("cargo install"), "{path:?}: {said}");
            continue;
        }
        let examples = examples(&String::from_utf8(output.stdout).unwrap());
        let is_own = |words: &Vec<String>| words[1..].iter().take(path.len()).eq(&path);
        assert!(examples.iter().any(is_own), "the help of {path:?} has no example of it");
        for words in examples {
            if let Err(error) = root.clone().try_get_matches_from(&words) {
                panic!("the example `{}` does not parse: {error}", words.join(" "));
            }
            parsed += 1;
        }
    }
    assert!(parsed >= 20, "only {parsed} examples were found");
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = tempfile::tempdir().unwrap();
    let script = succeeds(offblock(folder.path()).args(["completions", "bash"]));
    std::fs::write(folder.path().join("script"), script).unwrap();
    let complete = |line: &str| {
        let program = r#". ./script; COMP_WORDS=(offblock "$@") COMP_CWORD=$#
            _offblock offblock "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let mut bash = Command::new("bash");
        succeeds(bash.current_dir(&folder).args(["-c", program, "bash"]).args(line.split(' ')))
    };
    assert_eq!(complete("val"), "validate\n");
    assert_eq!(complete("display key"), "keygen\n");
    assert_eq!(complete("predict --outc"), "--outcomes\n");
    assert_eq!(complete("validate --on cortex-m4"), "cortex-m4\n");
}

#[test]
fn each_shell_has_a_script() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        let script = succeeds(offblock(folder.path()).args(["completions", shell]));
        assert!(script.contains("keygen") && script.contains("outcomes"), "{shell}");
    }
}
