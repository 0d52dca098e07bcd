//! Agent Skills. The model is told each name and description, and reads `SKILL.md` when it needs one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::document::{Source, one_line};
use crate::config::Settings;
use crate::t;

const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Debug, Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its `SKILL.md`.
    pub path: PathBuf,
}

/// The skills by name, and problems to show to the user. The project's skill wins over the user's of the same name.
pub fn find(settings: &Settings) -> (Vec<Skill>, Vec<String>) {
    let (mut skills, mut problems) = (BTreeMap::new(), Vec::new());
    for source in Source::all(settings, &FOLDERS, folders(settings)) {
        for path in
            source.files(3).filter(|path| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("SKILL")))
        {
            match read(&source, &path) {
                Ok(skill) => _ = skills.entry(skill.name.clone()).or_insert(skill),
                Err(problem) => problems.push(problem),
            }
        }
    }
    (skills.into_values().collect(), problems)
}

/// The user's own skill folders, which can be read without asking. Does no I/O.
pub fn folders(settings: &Settings) -> Vec<PathBuf> {
    settings.dirs.home.iter().flat_map(|home| FOLDERS.map(|folder| home.join(folder))).collect()
}

fn read(source: &Source, path: &Path) -> Result<Skill, String> {
    let front = source.read(path)?.front;
    let description = one_line(&front.description.unwrap_or_default(), MAX_DESCRIPTION_CHARS);
    if description.is_empty() {
        return Err(source.problem(path, Some(1), t!("extend.no_description")));
    }
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let name = one_line(front.name.as_deref().unwrap_or(&folder), MAX_NAME_CHARS);
    Ok(Skill { name, description, path: path.into() })
}
