//! The tools, called by a scripted model on real files and processes.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::model::{Model, Scripted, calls, runs, says};
use crate::support::project::{KEY, Project, assert_has, is_running, wait_until};

/// Plays one turn with every prompt approved, and gives the results that the model read.
fn play(project: &Project, replies: impl IntoIterator<Item = Scripted>) -> Vec<String> {
    let model = Model::start(replies.into_iter().chain([says("Done.")]));
    project.print(&model, "go", &["--auto-approve", "--sandbox", "off", "--context-window", "200000"]).succeeded();
    assert_eq!(model.refusals(), [""; 0]);
    model.requests().last().unwrap().results()
}

fn read(path: &str) -> Scripted {
    calls("read_file", json!({ "path": path }))
}

fn edit(path: &str, old: &str, new: &str) -> Scripted {
    calls("edit_file", json!({ "path": path, "old_text": old, "new_text": new }))
}

fn write(path: &str, content: &str) -> Scripted {
    calls("write_file", json!({ "path": path, "content": content }))
}

#[test]
fn an_edit_keeps_the_encoding_the_line_ends_and_every_other_byte() {
    type Save = fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 8] = [
        ("cr", |text| text.replace('\n', "\r").into_bytes()),
        ("crlf", |text| text.replace('\n', "\r\n").into_bytes()),
        ("mixed", |text| text.replacen('\n', "\r\n", 1).into_bytes()),
        ("bom", |text| format!("\u{feff}{text}").into_bytes()),
        ("no-final-newline", |text| text.trim_end().into()),
        ("gbk", |text| encoding_rs::GBK.encode(&text.replace('\n', "\r\n")).0.into_owned()),
        ("utf16le", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf16be", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ];
    let (before, after) = (
        "# 计算订单的总价格\nprice = 1  # 单价\nprint(price)\n",
        "# 计算订单的总价格\nprice = 2  # 新的单价\ntax = 0\nprint(price)\n",
    );
    let project = Project::new().file("latin1", b"# d\xe9j\xe0 vu, tr\xe8s \xe9l\xe9gant\nx = 1\n");
    ways.iter().for_each(|(name, save)| {
        project.write(name, save(before));
        project.write(format!("{name}-whole"), save(before));
    });
    let turns = ways.iter().flat_map(|(name, _)| {
        let whole = format!("{name}-whole");
        let content = if *name == "no-final-newline" { after.trim_end() } else { after };
        let editing = read(name).and(edit(name, "1  # 单价\nprint", "2  # 新的单价\ntax = 0\nprint"));
        [editing.and(read(&whole)), write(&whole, content)]
    });
    let search = calls("search_code", json!({ "pattern": "新的单价", "glob": "{gbk,utf16le}" }));
    let results = play(
        &project,
        turns.chain([read("latin1").and(edit("latin1", "1", "'é'")).and(edit("latin1", "x", "中")), search]),
    );
    for (name, save) in ways {
        assert_eq!(std::fs::read(project.path(name)).unwrap(), save(after), "{name}");
        assert_eq!(std::fs::read(project.path(format!("{name}-whole"))).unwrap(), save(after), "{name}");
    }
    assert_eq!(std::fs::read(project.path("latin1")).unwrap(), b"# d\xe9j\xe0 vu, tr\xe8s \xe9l\xe9gant\nx = '\xe9'\n");
    assert_has(&results[results.len() - 2], "latin1 is unchanged: its encoding, windows-1252, has no '中'");
    assert_eq!(results[results.len() - 1], "gbk:2:price = 2  # 新的单价\nutf16le:2:price = 2  # 新的单价");
}

#[test]
fn an_edit_through_a_link_keeps_the_link_and_the_mode() {
    let project = Project::new().file("real.sh", "echo a\n");
    project.shell("chmod 751 real.sh; ln -s real.sh link.sh");
    play(&project, [read("link.sh"), edit("link.sh", "echo a", "echo b")]);
    assert_eq!(project.shell("readlink link.sh; cat real.sh; ls -A"), "real.sh\necho b\nlink.sh\nreal.sh\n");
    assert_eq!(project.path("real.sh").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn nothing_overwrites_what_the_model_has_not_seen() {
    let project = Project::new().file("a", "one\ntwo\n").file("b", "one\n").file("c", "one\n");
    let partly = calls("read_file", json!({ "path": "a", "limit": 1 }));
    let unread = write("a", "x").and(edit("a", "one", "x")).and(partly).and(write("a", "x"));
    let results = play(
        &project,
        [
            unread,
            read("b").and(read("c")),
            runs("echo more >> b; touch -d 2030-01-01 c"),
            edit("b", "one", "x").and(edit("c", "one", "x")),
        ],
    );
    assert_eq!(results[0], "a is unchanged: you have not read it. Call read_file first");
    assert_eq!(results[1], results[0]);
    assert_eq!(results[2], "one\n[Lines 1-1 of 2. Use offset=2 for more.]");
    assert_has(&results[3], "not all of it is in your context");
    assert_has(&results[7], "b is unchanged: it has changed since you read it");
    assert_eq!(project.shell("cat a b c"), "one\ntwo\none\nmore\nx\n");
}

#[test]
fn a_read_in_the_same_reply_does_not_let_a_write_replace_the_file() {
    let project = Project::new().file("a", "precious\n");
    let results = play(&project, [read("a").and(write("a", "blind\n")), read("a"), write("a", "informed\n")]);
    assert_has(&results[1], "a is unchanged: you wrote this before you saw the result");
    assert_eq!(results[2..], ["precious\n", "Replaced a (1 line)."]);
}

#[test]
fn arguments_in_another_dialect_are_understood_or_refused_but_never_ignored() {
    let project = Project::new().file("src/a.txt", "one\n");
    let cases: [(&str, Value, &str); 7] = [
        ("run_command", json!({ "command": "touch made", "cwd": "src" }), "it has no `cwd`"),
        ("search_code", json!({ "pattern": "one", "directory": "docs" }), "it has no `directory`"),
        (
            "run_command",
            json!({ "cmd": "ls", "timeout_s": 30.0, "access": "", "description": "List" }),
            "src\n[exit 0]",
        ),
        ("read_file", json!({ "file_path": "src/a.txt" }), "one"),
        ("edit_file", json!({ "path": "src/a.txt", "old_string": "one", "new_string": "" }), "Edited"),
        ("find_files", json!({ "pattern": project.path("src/*.txt") }), "src/a.txt"),
        ("find_files", json!({ "pattern": "src/" }), "src/"),
    ];
    let results = play(&project, cases.iter().map(|(tool, arguments, _)| calls(tool, arguments)));
    results.iter().zip(&cases).for_each(|(result, (.., expected))| assert_has(result, expected));
    assert!(!project.exists("made"));
}

#[test]
fn a_search_shows_the_match_in_a_long_line() {
    let project = Project::new().file("a.md", format!("{0}needle{0}\n", "很长的一行".repeat(100)));
    let result = play(&project, [calls("search_code", json!({ "pattern": "needle" }))]).remove(0);
    assert!(
        result.starts_with("a.md:1:…行很长") && result.contains("一行needle很长") && result.ends_with('…'),
        "{result}"
    );
}

#[test]
fn a_gbk_file_is_searched_like_any_other_and_a_cut_character_spoils_no_output() {
    let project = Project::new().file("a.py", encoding_rs::GBK.encode("print('你好，世界！')\n").0);
    let cut = runs("printf 你好 | head -c 4; echo 世界");
    let results = play(&project, [calls("search_code", json!({ "pattern": "print.'.*'" })), cut]);
    assert_eq!(results, ["a.py:1:print('你好，世界！')", "你\u{fffd}世界\n[exit 0]"]);
}

#[test]
fn reads_that_do_not_fit_together_are_held_back_instead_of_summarised_unread() {
    let (project, names) = (Project::new(), ["a", "b", "c", "d", "e"]);
    names.iter().for_each(|name| project.write(name, "a line of some thirty letters\n".repeat(1500)));
    let model = Model::start([names.map(read).into_iter().reduce(Scripted::and).unwrap(), says("Done.")]);
    project.print(&model, "go", &["--context-window", "32000"]).succeeded();
    let results = model.requests()[1].results();
    let (shown, held): (Vec<_>, Vec<_>) = results.iter().partition(|result| result.starts_with("a line"));
    assert_eq!((shown.len(), held.len()), (2, 3));
    assert_has(held[0], "then repeat this call");
}

#[test]
fn a_working_folder_that_was_moved_away_is_not_started_anew() {
    let project = Project::new();
    let results = play(&project, [runs("mv ../project ../moved"), write("a", "x").and(read("a")).and(runs("ls"))]);
    results[1..].iter().for_each(|result| assert_has(result, "no longer exists"));
    assert!(!project.root.exists());
}

#[test]
fn the_model_hears_that_a_silent_process_did_not_outlive_its_command() {
    let model = Model::start([
        runs("nohup timeout 900 sleep 823.1 >/dev/null 2>&1 &"),
        runs("echo 'a & b' $((3 & 1)) 2>&1 && true & wait"),
        says("Done."),
    ]);
    Project::new().print(&model, "go", &["--auto-approve"]).succeeded();
    let results = model.requests()[2].results();
    assert_has(&results[0], "set background to keep one");
    assert_eq!(results[1], "a & b 1\n[exit 0]");
    wait_until("it is gone", || !is_running("sleep 823.1"));
}

#[test]
fn the_oldest_saved_output_goes_when_there_is_too_much() {
    let project = Project::new();
    play(&project, [runs("seq 20000")]);
    let old = project.logged("call_ended")[0]["spool"].as_str().unwrap().to_owned();
    project.shell(&format!("truncate -s 512M '{old}'; touch -t 202001010000 '{old}'"));
    play(&project, [runs("seq 20000")]);
    assert!(!project.exists(old) && project.exists(project.logged("call_ended")[0]["spool"].as_str().unwrap()));
}

#[test]
fn a_file_saved_while_the_modal_is_open_is_not_overwritten() {
    let (project, model) =
        (Project::new().file("a.txt", "old\n"), Model::start([read("a.txt"), write("a.txt", "theirs\n"), says("Oh.")]));
    let mut terminal = project.open(&model, &["--mode", "ask"]);
    terminal.submit("go").wait_for("Approve?").wait_for("theirs");
    project.write("a.txt", "mine\n");
    terminal.answer("y").wait_for("Oh.");
    assert_eq!(project.read("a.txt"), "mine\n");
    assert_has(model.requests()[2].last_result(), "changed since you read it");
}

#[test]
fn odd_files_and_odd_calls_get_a_clear_answer() {
    let project = Project::new().file("a.bin", b"\x7fELF\0\0").file("a.txt", "1\n2\n3\n");
    project.shell("mkfifo pipe; ln -s loop loop; seq 3000 > huge; truncate -s 2G huge");
    let cases: [(Scripted, &str); 11] = [
        (read("a.bin"), "it is a binary file"),
        (read("pipe"), "not a regular file"),
        (write("pipe", "x"), "not a regular file"),
        (read("loop"), "too many levels of symbolic links"),
        (read("."), "it is a folder"),
        (edit("huge", "1", "2"), "the limit for editing is 64 MiB"),
        (
            calls("read_file", json!({ "path": "huge", "offset": 2000, "limit": 2 })),
            "2000\n2001\n[Lines 2000-2001. Use offset=2002",
        ),
        (calls("read_file", json!({ "path": "a.txt", "offset": "3", "limit": null })), "3\n[Lines 3-3 of 3.]"),
        (calls("read_file", json!({ "file": "a.txt" })), "it has no `file`, only "),
        (calls("fly", json!({})), "There is no tool fly. The tools are: list_dir"),
        (calls("search_code", json!({ "pattern": "(" })), "Bad pattern"),
    ];
    for (result, (_, expected)) in play(&project, cases.iter().map(|(call, _)| call.clone())).iter().zip(&cases) {
        assert_has(result, expected);
    }
}

#[test]
fn searches_skip_ignored_and_secret_files_and_say_what_they_cut() {
    let project = Project::new()
        .file(".gitignore", "out/\n")
        .file("out/a.rs", "needle")
        .file(".env", "A=needle")
        .file(".ci/x.yml", "needle\r\n");
    project.write("src/many.rs", "needle\n".repeat(500));
    let search = |arguments: Value| calls("search_code", arguments);
    let results = play(
        &project,
        [
            search(json!({ "pattern": "needle$" })),
            search(json!({ "pattern": "needle", "glob": "*.yml" })),
            calls("find_files", json!({ "pattern": "*.rs" })),
        ],
    );
    assert!(results[0].starts_with(".ci/x.yml:1:needle\nsrc/many.rs:1:needle\n"), "{}", results[0]);
    assert_has(&results[0], "[301 more not shown. Narrow");
    assert_eq!(results[1..], [".ci/x.yml:1:needle", "src/many.rs"]);
}

#[test]
fn a_space_between_chinese_and_latin_finds_the_existing_path_and_makes_no_twin() {
    let project = Project::new().file("项目v2文档/第1章.md", "正文\n");
    let results = play(&project, [read("项目 v2 文档/第 1 章.md"), write("项目 v2 文档/新.md", "x")]);
    assert_eq!(results[0], "[The path is spelled 项目v2文档/第1章.md, without the extra space.]\n正文\n");
    assert_eq!(project.shell("ls"), "项目v2文档\n");
    assert!(project.exists("项目v2文档/新.md"));
}

#[test]
fn a_command_has_no_input_no_terminal_a_timeout_and_leaves_nothing_running() {
    let timed = calls("run_command", json!({ "command": "echo begun; sleep 821.1", "timeout_s": 1 }));
    let results = play(&Project::new(), [runs("cat; tty; echo x > /dev/tty"), runs("sleep 821.2 & echo done"), timed]);
    assert_has(&results[0], "not a tty");
    assert_has(&results[0], "[exit 1]");
    assert!(results[1].starts_with("done\n[exit 0]\n[Processes that it left running were stopped"), "{}", results[1]);
    assert_has(&results[2], "begun\n[Timed out after 1 s");
    wait_until("both are gone", || !is_running("sleep 821."));
}

#[test]
fn of_a_flood_the_model_gets_both_ends_and_the_rest_is_in_a_file() {
    let project = Project::new();
    let results = play(&project, [runs("seq 200000; exit 3"), runs("echo first; yes | head -c 100000000; echo last")]);
    assert!(
        results[0].starts_with("1\n2\n") && results[0].ends_with("200000\n[exit 3]") && results[0].len() < 25_000,
        "{}",
        results[0]
    );
    let spool = project.logged("call_ended")[0]["spool"].as_str().unwrap().to_owned();
    assert_has(&results[0], &format!("the output has 1.3 MB. All of it is in {spool}"));
    assert_eq!(project.read(spool), project.shell("seq 200000"));
    assert!(results[1].starts_with("first\ny\n") && results[1].ends_with("y\nlast\n[exit 0]"));
    assert_has(&results[1], "100.0 MB");
    assert!(project.stored_files().iter().all(|file| file.metadata().unwrap().len() <= 64 << 20));
}

#[test]
fn the_key_reaches_no_child_no_result_and_no_stored_file() {
    let project = Project::new().file("note.txt", format!("key: {KEY}\n")).env("CODELITE_LOG", "trace");
    let model = Model::start([
        runs("echo \"[$CODELITE_API_KEY]\"; seq 20000; cat note.txt"),
        read("note.txt"),
        write("note.txt", "key: [secret blanked]\n"),
        says("Done."),
    ]);
    project.print(&model, &format!("is {KEY} right?"), &["--auto-approve", "--sandbox", "off"]).succeeded();
    let last = model.requests().pop().unwrap();
    assert!(last.results()[0].starts_with("[]\n") && !last.body.to_string().contains(KEY));
    assert_has(last.last_result(), "must not be written");
    assert_has(project.read("note.txt"), KEY);
    // A checkpoint holds the project's files as they are.
    for file in project.stored_files().iter().filter(|file| !file.to_str().unwrap().contains("checkpoints")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(KEY), "{file:?}");
    }
}

#[test]
fn reads_overlap_and_writes_keep_their_order() {
    let project = Project::new();
    project.shell("mkfifo first second");
    let (first, second) = (project.path("first"), project.path("second"));
    // The first read can end only once the second has begun.
    std::thread::spawn(move || [second, first].map(|pipe| std::fs::write(pipe, "fed")));
    let results = play(
        &project,
        [
            runs("cat first").and(runs("cat second")),
            runs("sleep 0.1; echo a >> log").and(runs("echo b >> log")).and(read("log")),
        ],
    );
    assert_eq!([&results[0], &results[1], &results[4]], ["fed\n[exit 0]", "fed\n[exit 0]", "a\nb\n"]);
}

#[test]
fn the_same_failing_call_is_pointed_out_and_then_pauses_the_work() {
    let model = Model::answering(|_| read("missing.txt"));
    let printed = Project::new().print(&model, "go", &[]);
    assert_eq!((printed.code, model.request_count()), (Some(3), 5));
    assert_has(model.requests()[2].last_result(), "has now failed 2 times");
    assert_has(printed.stderr, "failed five times");
}

#[test]
fn reading_costs_no_checkpoint() {
    let project = Project::new().file("a", "text");
    assert_eq!(play(&project, [read("a"), runs("cat a")]), ["text", "text\n[exit 0]"]);
    assert!(!project.stored_files().iter().any(|file| file.parent().unwrap().ends_with("checkpoints")));
}

#[test]
fn the_first_request_is_small_and_its_schemas_are_portable() {
    let model = Model::start([says("Hi.")]);
    Project::new().print(&model, "hi", &[]).succeeded();
    let request = &model.requests()[0];
    assert_eq!(request.tools().len(), 12);
    assert!(request.size <= 5400, "{} bytes", request.size);
    assert!(
        ["$ref", "anyOf", "null", "format", "default\""]
            .iter()
            .all(|word| !request.body["tools"].to_string().contains(word))
    );
}
