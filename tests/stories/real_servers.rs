//! Opt-in: `cargo test -- --ignored real_`. They need Ollama on port 11434 and llama.cpp on port 8080, each serving
//! `smollm2`: SmolLM2-135M-Instruct with a template for tools. That model only copies examples, so a scripted one
//! gives them first. This proves the wire, not skill.

use serde_json::json;

use crate::support::model::{Model, calls, says};
use crate::support::project::{Project, assert_has};

fn writes_a_file_and_says_so(provider: &str, fields: &str) {
    let project = Project::new().config(&format!("[providers.{provider}]\nmax_output = 80\n{fields}"));
    for (index, (file, words)) in
        [("bye.py", "Good Bye"), ("cat.py", "Nice Cat"), ("dog.py", "Big Dog")].iter().enumerate()
    {
        let content = format!("print(\"{words}\")\n");
        let model = Model::start([
            calls("write_file", json!({"path": file, "content": content})),
            says(format!("Created {file}.")),
        ]);
        project
            .print(&model, &format!("create {file} that prints {words}"), &["--continue"][..index.min(1)])
            .succeeded();
    }
    let flags = ["--provider", provider, "-m", "smollm2", "--continue", "--json", "--max-iterations", "2"];
    let printed = project.run(&[&flags[..], &["-p", "create hello.py that prints Hello World"]].concat());
    println!("{}{}", printed.stdout, printed.stderr);
    assert_has(project.read("hello.py"), "Hello World");
    assert!(printed.events().iter().filter(|event| event["type"] == "text").count() > 1, "the text streams");
}

#[test]
#[ignore = "needs a real Ollama"]
fn ollama_streams_text_and_calls_a_tool() {
    writes_a_file_and_says_so("ollama", "extra_body.options.temperature = 0");
}

#[test]
#[ignore = "needs a real llama.cpp"]
fn llama_cpp_streams_text_and_calls_a_tool() {
    writes_a_file_and_says_so("llamacpp", "base_url = 'http://127.0.0.1:8080/v1'\nextra_body.temperature = 0");
}
