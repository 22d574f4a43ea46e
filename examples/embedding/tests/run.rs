//! The program, with the settings beside it.

#[test]
fn it_prints_what_the_model_was_sent() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_embedding")).output().unwrap();
    assert_eq!(output.stdout, b"Write a line to [redacted-email]\n");
}
