//! What the stories share.

#![allow(dead_code)]

pub mod model;
pub mod screen;
