//! Just enough HTTP/1.1, with control over how a response ends.

use std::collections::BTreeMap;
use std::io::{self, BufRead, ErrorKind, Write};
use std::net::TcpStream;
use std::time::Instant;

use super::{Ending, Scripted, Seen, Wire};

pub fn read_request(reader: &mut impl BufRead) -> io::Result<Seen> {
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(ErrorKind::UnexpectedEof)??;
    let arrived = Instant::now();
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next().ok_or(ErrorKind::UnexpectedEof)??.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let size = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = vec![0; size];
    reader.read_exact(&mut body)?;
    let path = first.split(' ').nth(1).unwrap_or_default().to_owned();
    let wire = Wire::ALL.into_iter().find(|wire| wire.path() == path).unwrap_or(Wire::Chat);
    Ok(Seen { wire, path, body: serde_json::from_slice(&body).unwrap_or_default(), size, headers, arrived })
}

/// An error closes the connection.
pub fn respond(
    connection: &mut TcpStream,
    answer: &Scripted,
    content_type: &str,
    pieces: &[Vec<u8>],
) -> io::Result<()> {
    let mut head = format!("HTTP/1.1 {} Scripted\r\ncontent-type: {content_type}\r\n", answer.status);
    head.extend(answer.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let mut pending = (head + "transfer-encoding: chunked\r\n\r\n").into_bytes();
    for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
        if let Some(pause) = answer.pace {
            connection.write_all(&std::mem::take(&mut pending))?;
            std::thread::sleep(pause);
        }
        pending.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
    }
    if answer.ending == Ending::Whole {
        pending.extend(b"0\r\n\r\n");
    }
    connection.write_all(&pending)?;
    match answer.ending {
        Ending::Whole => return Ok(()),
        Ending::Stalled => drop(io::copy(connection, &mut io::sink())),
        Ending::Dropped => {}
    }
    Err(ErrorKind::ConnectionAborted.into())
}
