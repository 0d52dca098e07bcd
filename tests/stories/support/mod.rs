//! What the stories share.

#![allow(dead_code)]

pub mod model;
pub mod project;
pub mod screen;
pub mod terminal;
