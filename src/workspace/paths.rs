//! From a path as someone wrote it to the file that it really means.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use unicode_width::UnicodeWidthChar;

use crate::config::Settings;

const MAX_LINKS: u32 = 40;

/// Follows every symlink, dangling ones too, since writing to one creates its target. The path need not exist.
pub fn resolve(base: &Path, path: &Path) -> io::Result<PathBuf> {
    follow(base.to_owned(), path, &mut 0, &mut |_, _| None)
}

/// [`resolve`] for an absolute path. A loop of links leads nowhere, so it is kept as written.
pub fn real(path: &Path) -> PathBuf {
    resolve(Path::new(""), path).unwrap_or_else(|_| path.to_owned())
}

/// The home folder or `/` as a workspace is too much to checkpoint, and leaves nothing to keep a command away from.
pub fn is_too_wide(settings: &Settings) -> bool {
    let home = settings.dirs.home.as_deref().map(real);
    let holds_home = |root: &PathBuf| home.as_ref().is_some_and(|home| home.starts_with(root));
    settings.roots.iter().any(|root| root.parent().is_none() || holds_home(root))
}

pub struct Located {
    pub path: PathBuf,
    /// A space that the model put between Chinese and Latin characters was ignored.
    pub respelled: bool,
}

/// Like [`resolve`], for a path from the model or the user.
pub fn locate(settings: &Settings, written: &Path) -> io::Result<Located> {
    let (base, path) = match (written.strip_prefix("~"), &settings.dirs.home) {
        (Ok(rest), Some(home)) => (resolve(settings.root(), home)?, rest),
        _ => (settings.root().clone(), written),
    };
    let mut respelled = false;
    let path =
        follow(base, path, &mut 0, &mut |folder, name| existing_twin(folder, name).inspect(|_| respelled = true))?;
    Ok(Located { path, respelled })
}

/// Relative to the working folder where it is inside.
pub fn display(settings: &Settings, path: &Path) -> String {
    match path.strip_prefix(settings.root()) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        Ok(inside) => inside.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

fn follow(
    mut resolved: PathBuf,
    path: &Path,
    links: &mut u32,
    when_missing: &mut dyn FnMut(&Path, &OsStr) -> Option<PathBuf>,
) -> io::Result<PathBuf> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                let mut next = resolved.join(name);
                let mut link = next.read_link();
                if link.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
                    && let Some(twin) = when_missing(&resolved, name)
                {
                    (link, next) = (twin.read_link(), twin);
                }
                resolved = match link {
                    Ok(_) if *links >= MAX_LINKS => return Err(io::Error::other("too many levels of symbolic links")),
                    Ok(target) => {
                        *links += 1;
                        follow(resolved, &target, links, &mut |_, _| None)?
                    }
                    Err(_) => next,
                };
            }
        }
    }
    Ok(resolved)
}

/// The one entry of `folder` whose name differs from `name` only by spaces next to Chinese characters.
fn existing_twin(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let name = name.to_str()?;
    let wanted = without_script_spaces(name);
    if wanted == name {
        return None;
    }
    let entries = folder.read_dir().ok()?.flatten();
    let mut twins = entries.filter(|entry| without_script_spaces(&entry.file_name().to_string_lossy()) == wanted);
    twins.next().filter(|_| twins.next().is_none()).map(|entry| entry.path())
}

fn without_script_spaces(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    let is_chinese = |c: char| c.width() == Some(2);
    let between_scripts =
        |at: usize| at > 0 && chars.get(at + 1).is_some_and(|&next| is_chinese(next) != is_chinese(chars[at - 1]));
    chars.iter().enumerate().filter(|&(at, &c)| c != ' ' || !between_scripts(at)).map(|(_, c)| c).collect()
}
