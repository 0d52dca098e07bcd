//! Fetching pages from loopback servers, below the agent.

use codelite_tui::extend::web::{Fetched, fetch, host};

use crate::support::model::{Model, Scripted, fails, raw};

pub fn page(kind: &str, body: impl Into<Vec<u8>>) -> Scripted {
    raw(body).header("content-type", kind)
}

pub fn redirect(to: &str) -> Scripted {
    fails(302, "").header("location", to)
}

#[tokio::test]
async fn a_page_arrives_as_markdown_or_as_a_clear_error() {
    let site = Model::start([]);
    let gbk = |html: &str| encoding_rs::GBK.encode(html).0.into_owned();
    site.set_page("/new", page("text/plain", "moved here"));
    for (served, expected) in [
        (
            page("text/html", "<style>p{}</style><h1>Hi</h1><script>x()</script><a href=/a>on</a>"),
            Ok("# Hi\n\n[on](/a)"),
        ),
        (page("text/html", "<img alt=logo src='data:image/png;base64,AAAA'>"), Ok("![logo]()")),
        (page("text/html; charset=GBK", gbk("<p>你好")), Ok("你好")),
        (page("text/html", gbk("<meta charset=\"gb2312\"><p>你好")), Ok("你好")),
        (page("application/json", "{\"a\": \"<b>\"}"), Ok("{\"a\": \"<b>\"}")),
        (redirect("new"), Ok("moved here")),
        (redirect("/page"), Err("redirects more than")),
        (redirect("file:///notes.txt"), Err("Only http")),
        (page("image/png", b"\x89PNG\0\0"), Err("not text")),
        (page("text/plain", vec![b'a'; 5_000_001]), Err("larger than the limit")),
        (page("text/html", "<div>".repeat(2_000)), Err("depth")),
        (fails(404, "gone"), Err("404")),
    ] {
        site.set_page("/page", served);
        match (fetch(&format!("{}/page", site.origin())).await, expected) {
            (Ok(Fetched::Page(page)), Ok(expected)) => assert_eq!(page, expected),
            (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
            other => panic!("{other:?}"),
        }
    }
}

#[tokio::test]
async fn a_redirect_to_another_host_is_not_followed() {
    let (site, other) = (Model::start([]), Model::start([]));
    let target = format!("{}/there", other.origin());
    site.set_page("/here", redirect(&target));
    assert!(matches!(fetch(&format!("{}/here", site.origin())).await, Ok(Fetched::Redirect(to)) if to == target));
    assert_eq!(other.connections(), 0);
}

#[test]
fn the_host_is_the_one_that_would_be_contacted() {
    assert_eq!(host("https://docs.example@Other.example:443/x").unwrap(), "other.example");
    assert_eq!(host("http://localhost:3000").unwrap(), "localhost:3000");
    assert!(host("example.org/page").is_err());
}
