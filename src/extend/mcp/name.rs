//! A name for a server's tool that every provider accepts.

const MAX_NAME_BYTES: usize = 64;

/// Depends on nothing but its arguments, so a name stays the same whichever servers are up.
pub fn tool_name(server: &str, tool: &str) -> String {
    let full = format!("mcp__{server}__{tool}");
    let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
    if name != full || name.len() > MAX_NAME_BYTES || server.contains("__") || server.ends_with('_') {
        name.truncate(MAX_NAME_BYTES - 9);
        name = format!("{name}_{}", &blake3::hash(format!("{server}\0{tool}").as_bytes()).to_hex()[..8]);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_short_and_distinct() {
        assert_eq!(tool_name("git", "log"), "mcp__git__log");
        let long = "x".repeat(80);
        let pairs = [
            ("a", "b.c"),
            ("a", "b_c"),
            ("a__b", "c"),
            ("a", "b__c"),
            ("文", "件"),
            ("件", "文"),
            (&long, "1"),
            (&long, "2"),
        ];
        let names: std::collections::HashSet<_> = pairs.iter().map(|(server, tool)| tool_name(server, tool)).collect();
        assert_eq!(names.len(), pairs.len());
        assert!(names.iter().all(|name| name.is_ascii() && name.len() <= 64 && !name.contains('.')));
    }
}
