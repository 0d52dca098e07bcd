use anyhow::Result;

#[derive(Debug)]
pub enum Fetched {
    Page(String),
    Redirect(String),
}

pub fn host(_url: &str) -> Result<String> {
    todo!()
}

pub async fn fetch(_url: &str) -> Result<Fetched> {
    todo!()
}
