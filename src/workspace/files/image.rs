//! Pictures for models that take them.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use base64::Engine;

use crate::protocol::Image;
use crate::text::byte_size;

/// In base64 this is the 5 MB that the strictest provider accepts.
const MAX_IMAGE_BYTES: u64 = 3_750_000;

pub fn is_image(path: &Path) -> bool {
    let known = ["png", "jpg", "jpeg", "gif", "webp"];
    path.extension().is_some_and(|extension| known.iter().any(|name| extension.eq_ignore_ascii_case(name)))
}

pub fn read(path: &Path) -> Result<Image> {
    let (mut file, size) = super::open_regular(path)?;
    if size > MAX_IMAGE_BYTES {
        bail!("it has {}, and the limit for an image is {}", byte_size(size), byte_size(MAX_IMAGE_BYTES));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // Providers refuse an image whose stated type is wrong, and file names often are.
    let media_type = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => bail!("its content is not PNG, JPEG, GIF or WebP"),
    };
    Ok(Image { media_type: media_type.to_owned(), base64: base64::engine::general_purpose::STANDARD.encode(bytes) })
}
