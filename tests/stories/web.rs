//! `web_fetch` through the real binary, on loopback only.

use serde_json::json;

use crate::support::model::{Model, Scripted, calls, says};
use crate::support::project::{Project, assert_has};
use crate::web_pages::{page, redirect};

fn fetches(site: &Model, path: &str) -> Scripted {
    calls("web_fetch", json!({ "url": format!("{}{path}", site.origin()) }))
}

fn host(site: &Model) -> String {
    site.origin().replace("http://", "")
}

#[test]
fn it_asks_once_for_each_host_and_again_when_a_redirect_leaves_it() {
    let (site, other) = (Model::start([]), Model::start([]));
    site.set_page("/guide", page("text/html", "<h1>Guide</h1><p>Use <code>make</code>."));
    site.set_page("/moved", redirect("/guide"));
    site.set_page("/away", redirect(&format!("{}/elsewhere", other.origin())));
    let model =
        Model::start([fetches(&site, "/guide"), fetches(&site, "/moved"), fetches(&site, "/away"), says("Read.")]);
    let project = Project::new();
    let mut screen = project.open(&model, &[]);
    screen.submit("read the guide").wait_for("refuse");
    assert_eq!(site.connections(), 0);
    screen.answer("y").wait_for(&host(&other)).answer("n").wait_for("Read.");
    let results = model.requests()[3].results();
    assert_eq!(results[..2], ["# Guide\n\nUse `make`."; 2]);
    assert_has(&results[2], "/elsewhere");
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_long_page_says_how_to_read_the_rest() {
    let site = Model::start([]);
    site.set_page("/long", page("text/html", "<p>A paragraph of some length.".repeat(20_000)));
    let model = Model::start([fetches(&site, "/long"), says("Read.")]);
    let project = Project::new().config(&format!("[permissions]\nallow = ['fetch:{}']", host(&site)));
    project.print(&model, "read it", &[]).succeeded();
    let result = model.requests()[1].last_result();
    assert_has(&result, "read_file");
    assert!(result.len() < 200_000);
}
