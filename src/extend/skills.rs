use std::path::PathBuf;

use crate::config::Settings;

#[derive(Debug, Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
}

pub fn find(_settings: &Settings) -> (Vec<Skill>, Vec<String>) {
    Default::default()
}

pub fn folders(_settings: &Settings) -> Vec<PathBuf> {
    Vec::new()
}
