//! The macOS back end. Tests build it everywhere, but it has not been run on a Mac.
#![cfg_attr(not(target_os = "macos"), allow(dead_code))]

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::layout::{Right, Zones};
use super::{Backend, try_out};
use crate::protocol::SandboxKind;
use crate::safety::places::Places;
use crate::t;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const BASE: &str = include_str!("../../../assets/safety/base.sb");
const NETWORK: &str = include_str!("../../../assets/safety/network.sb");

pub struct Seatbelt;

impl Seatbelt {
    pub fn probe() -> Result<Self, String> {
        try_out(command(Path::new("/bin/sh"), &Zones::default(), true).args(["-c", ":"])).map(|()| Self)
    }
}

impl Backend for Seatbelt {
    fn kind(&self) -> SandboxKind {
        SandboxKind::Seatbelt
    }

    fn describe(&self) -> String {
        t!("safety.seatbelt").to_owned()
    }

    fn confine(&self, program: &Path, zones: Zones, network: bool, _: &Places) -> Result<Command> {
        Ok(command(program, &zones, network))
    }
}

/// The last rule that fits wins. Paths go in as parameters, so that no name can be read as part of the profile.
fn command(program: &Path, zones: &Zones, network: bool) -> Command {
    let mut command = Command::new(PROGRAM);
    let mut profile = [BASE, if network { NETWORK } else { "" }].concat();
    for (index, (path, right)) in zones.0.iter().enumerate() {
        let zone = format!("(subpath (param \"ZONE{index}\"))");
        profile += &match right {
            Right::Hidden | Right::Scratch => format!("(deny file-read-data file-write* {zone})\n"),
            Right::Read => format!("(allow file-read-data {zone})\n(deny file-write* {zone})\n"),
            Right::Connect => format!("(allow network-outbound (remote unix-socket {zone}))\n"),
            Right::Write => format!("(allow file-read-data file-write* {zone})\n"),
        };
        let mut parameter = OsString::from(format!("ZONE{index}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.args(["-p", &profile, "--"]).arg(program);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_zones_come_later_and_paths_stay_out_of_the_profile() {
        let zones = Zones([("/a\")/.git".into(), Right::Read), ("/a\")".into(), Right::Write)].into());
        let command = command(Path::new("bash"), &zones, false);
        let arguments: Vec<_> = command.get_args().map(|argument| argument.to_str().unwrap()).collect();
        assert_eq!(arguments[..4], ["-D", "ZONE0=/a\")", "-D", "ZONE1=/a\")/.git"]);
        assert!(arguments[5].ends_with("(deny file-write* (subpath (param \"ZONE1\")))\n"));
        assert!(!arguments[5].contains("network-outbound"));
    }
}
