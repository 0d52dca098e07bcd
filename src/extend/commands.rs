use crate::config::Settings;

#[derive(Debug, Clone)]
pub struct CustomCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
    body: String,
}

impl CustomCommand {
    pub fn expand(&self, arguments: &str) -> String {
        self.body.replace("$ARGUMENTS", arguments)
    }
}

pub fn find(_settings: &Settings) -> (Vec<CustomCommand>, Vec<String>) {
    Default::default()
}
