//! Secrets reach neither the model nor the saved conversation by accident.

use serde_json::json;

use crate::support::model::{calls, runs};
use crate::support::project::{KEY, Project};

const VALUES: [&str; 3] = ["sk_live_4eC39HqLyjWD", "s3cr3t-db-pass", "ghp_FromTheEnvironment1"];

fn project() -> Project {
    Project::new()
        .file(".env", format!("\u{feff}STRIPE={}\r\nNODE_ENV=development\r\nPIN_SECRET=1234\r\n", VALUES[0]))
        .file("services/api/.env.local", format!("DATABASE_URL=postgres://app:{}@db/shop\n", VALUES[1]))
        .env("GITHUB_TOKEN", VALUES[2])
}

#[test]
fn values_that_a_command_prints_by_accident_are_blanked() {
    let told = project().told(&[], ["grep -r = .", "env"].map(runs)).join("\n");
    assert!(VALUES.iter().chain([&KEY]).all(|value| !told.contains(value)), "{told}");
    for kept in ["STRIPE=[secret blanked]", "app:[secret blanked]@db", "GITHUB_TOKEN=[secret", "development", "=1234"] {
        assert!(told.contains(kept), "{kept} in {told}");
    }
    assert!(!told.contains("CODELITE_API_KEY"), "{told}");
}

#[test]
fn a_secret_that_appears_later_or_moves_is_blanked_too() {
    let project = project();
    project.write("setup.sh", "mkdir new; echo TOKEN=made-$((12345 * 6789)) > new/.env; mv .env moved.txt");
    let told = project.told(&["--auto-approve"], ["bash setup.sh", "grep -r = new moved.txt"].map(runs)).pop().unwrap();
    assert!(told.contains("TOKEN=[secret blanked]") && told.contains("STRIPE=[secret blanked]"), "{told}");
}

#[test]
fn secret_files_ask_and_searches_skip_them() {
    let steps = [
        calls("read_file", json!({ "path": ".env" })),
        runs("cat services/*/.env*"),
        calls("search_code", json!({ "pattern": "=" })),
    ];
    let told = project().told(&[], steps).join("\n");
    assert!(!told.contains("STRIPE") && !told.contains("DATABASE_URL"), "{told}");
}

#[test]
fn a_copy_of_a_secret_is_blanked_whichever_tool_shows_it() {
    let project = project().file(".env.two", "SIGNING_KEY=\"first-line-A1b2\nsecond-line-C3d4\"\n");
    project.write("setup.sh", "cat .env .env.two > backup.txt; echo TOKEN=made-$((12345 * 6789)) | tee .env.new");
    let steps = [
        runs("bash setup.sh"),
        calls("read_file", json!({ "path": "backup.txt" })),
        calls("search_code", json!({ "pattern": "STRIPE" })),
        calls("edit_file", json!({ "path": "backup.txt", "old_text": "STRIPE=sk_live_old", "new_text": "" })),
    ];
    for told in project.told(&["--auto-approve"], steps) {
        assert!(told.contains("=[secret blanked]"), "{told}");
        assert!([VALUES[0], "made-83810205", "line-"].iter().all(|value| !told.contains(value)), "{told}");
    }
}

#[test]
fn a_link_with_the_name_of_a_secret_file_asks_like_one() {
    let project = Project::new().file("config/dev", "API_KEY=linked-4eC39HqL\n");
    project.shell("ln -s config/dev .env");
    let read = || calls("read_file", json!({ "path": ".env" }));
    let edit = || calls("edit_file", json!({ "path": ".env", "old_text": "API_KEY", "new_text": "KEY" }));
    let told = project.told(&[], [read(), calls("read_file", json!({ "path": "config/dev" })), edit()]);
    assert!(told[0].contains("needs approval") && told[2].contains("needs approval"), "{told:?}");
    assert_eq!(told[1], "API_KEY=[secret blanked]\n");
    assert_eq!(project.told(&["--auto-approve"], [read(), edit()])[0], "API_KEY=linked-4eC39HqL\n");
    assert_eq!(project.read("config/dev"), "KEY=linked-4eC39HqL\n");
}
