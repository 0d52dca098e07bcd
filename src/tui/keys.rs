//! The one table that binds keys, and from which the help is made.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::strings::lookup;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Send,
    NewLine,
    Escape,
    Cancel,
    EndOfInput,
    NextPane,
    NextMode,
    Help,
    Search,
    Expand,
    History,
    Editor,
    Suspend,
    Redraw,
    Background,
    UntilDone,
    ToggleTools,
    WidenTools,
    NarrowTools,
    Page(isize),
    Scroll(isize),
    Start,
    End,
    Up,
    Down,
    Open,
    Close,
    Copy,
    CopyCode,
    Jump(Landmark, bool),
    Edit(Edit),
    Approve,
    Always,
    Refuse,
    RefuseBecause,
    Choose(isize),
    Confirm,
    Toggle,
    ToggleAll,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landmark {
    Prompt,
    Failure,
    Summary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    Left,
    Right,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
    Backspace,
    Delete,
    CutWordLeft,
    CutWordRight,
    CutToStart,
    CutToEnd,
    Yank,
    Undo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Anywhere,
    Input,
    EmptyInput,
    Field,
    Pane,
    Approval,
    List,
}

/// Actions that are explained together, each with its keys.
type Binding = (&'static [(Action, &'static str)], &'static str);

use Action as A;

#[rustfmt::skip]
const TABLE: [(Scope, &str, &[Binding]); 7] = [
    (Scope::Anywhere, "screen.keys_anywhere", &[
        (&[(A::Escape, "Esc")], "screen.key_escape"),
        (&[(A::Cancel, "Ctrl+C")], "screen.key_cancel"),
        (&[(A::NextPane, "Tab")], "screen.key_next_pane"),
        (&[(A::NextMode, "Shift+Tab")], "screen.key_next_mode"),
        (&[(A::Page(-1), "PgUp"), (A::Page(1), "PgDn")], "screen.key_page"),
        (&[(A::Start, "Ctrl+Home"), (A::End, "Ctrl+End")], "screen.key_ends"),
        (&[(A::Jump(Landmark::Prompt, false), "Alt+Up"), (A::Jump(Landmark::Prompt, true), "Alt+Down")], "screen.key_prompts"),
        (&[(A::Search, "Ctrl+F")], "screen.key_search"),
        (&[(A::Expand, "Ctrl+O")], "screen.key_expand"),
        (&[(A::Background, "Ctrl+B")], "screen.key_background"),
        (&[(A::ToggleTools, "Ctrl+T")], "screen.key_toggle_tools"),
        (&[(A::WidenTools, "Alt+,"), (A::NarrowTools, "Alt+.")], "screen.key_resize_tools"),
        (&[(A::Redraw, "Ctrl+L")], "screen.key_redraw"),
        (&[(A::Suspend, "Ctrl+Z")], "screen.key_suspend"),
        (&[(A::Help, "F1")], "screen.key_help"),
    ]),
    (Scope::Input, "screen.keys_input", &[
        (&[(A::Send, "Enter")], "screen.key_send"),
        (&[(A::NewLine, "Ctrl+J Shift+Enter Alt+Enter")], "screen.key_new_line"),
        (&[(A::Up, "Up Ctrl+P"), (A::Down, "Down Ctrl+N")], "screen.key_recall"),
        (&[(A::History, "Ctrl+R")], "screen.key_history"),
        (&[(A::Editor, "Ctrl+G")], "screen.key_editor"),
    ]),
    (Scope::EmptyInput, "screen.keys_empty_input", &[
        (&[(A::Help, "? ？")], "screen.key_help"),
        (&[(A::Confirm, "Enter")], "screen.key_go_on"),
        (&[(A::UntilDone, "Ctrl+U")], "screen.key_until_done"),
        (&[(A::Start, "Home"), (A::End, "End")], "screen.key_ends"),
        (&[(A::EndOfInput, "Ctrl+D")], "screen.key_end_of_input"),
    ]),
    (Scope::Field, "screen.keys_field", &[
        (&[(A::Edit(Edit::Left), "Left"), (A::Edit(Edit::Right), "Right")], "screen.key_character"),
        (&[(A::Edit(Edit::WordLeft), "Alt+B Ctrl+Left Alt+Left"), (A::Edit(Edit::WordRight), "Alt+F Ctrl+Right Alt+Right")], "screen.key_word"),
        (&[(A::Edit(Edit::LineStart), "Ctrl+A Home"), (A::Edit(Edit::LineEnd), "Ctrl+E End")], "screen.key_line"),
        (&[(A::Edit(Edit::Backspace), "Backspace Ctrl+H"), (A::Edit(Edit::Delete), "Delete Ctrl+D")], "screen.key_delete"),
        (&[(A::Edit(Edit::CutWordLeft), "Ctrl+W Alt+Backspace"), (A::Edit(Edit::CutWordRight), "Alt+D")], "screen.key_cut_word"),
        (&[(A::Edit(Edit::CutToStart), "Ctrl+U"), (A::Edit(Edit::CutToEnd), "Ctrl+K")], "screen.key_cut_line"),
        (&[(A::Edit(Edit::Yank), "Ctrl+Y")], "screen.key_yank"),
        (&[(A::Edit(Edit::Undo), "Ctrl+_")], "screen.key_undo"),
    ]),
    (Scope::Pane, "screen.keys_pane", &[
        (&[(A::Up, "Up"), (A::Down, "Down")], "screen.key_select"),
        (&[(A::Scroll(-1), "k"), (A::Scroll(1), "j")], "screen.key_scroll"),
        (&[(A::Start, "Home g"), (A::End, "End G")], "screen.key_ends"),
        (&[(A::Open, "Enter")], "screen.key_open"),
        (&[(A::Expand, "Space")], "screen.key_fold"),
        (&[(A::Copy, "y")], "screen.key_copy"),
        (&[(A::CopyCode, "c")], "screen.key_copy_code"),
        (&[(A::Jump(Landmark::Prompt, false), "p"), (A::Jump(Landmark::Prompt, true), "P")], "screen.key_prompts"),
        (&[(A::Jump(Landmark::Failure, false), "f"), (A::Jump(Landmark::Failure, true), "F")], "screen.key_failures"),
        (&[(A::Jump(Landmark::Summary, false), "s"), (A::Jump(Landmark::Summary, true), "S")], "screen.key_summaries"),
        (&[(A::Search, "/")], "screen.key_search"),
        (&[(A::Help, "? ？")], "screen.key_help"),
        (&[(A::Close, "q")], "screen.key_close"),
    ]),
    (Scope::Approval, "screen.keys_approval", &[
        (&[(A::Approve, "y Y 1 １")], "screen.key_approve"),
        (&[(A::Always, "a A 2 ２")], "screen.key_always"),
        (&[(A::Refuse, "n N 3 ３")], "screen.key_refuse"),
        (&[(A::RefuseBecause, "e E 4 ４")], "screen.key_refuse_because"),
        (&[(A::Choose(-1), "Left"), (A::Choose(1), "Right"), (A::Confirm, "Enter")], "screen.key_choose"),
        (&[(A::Up, "Up"), (A::Down, "Down")], "screen.key_scroll"),
    ]),
    (Scope::List, "screen.keys_list", &[
        (&[(A::Up, "Up Ctrl+P"), (A::Down, "Down Ctrl+N Ctrl+R"), (A::Confirm, "Enter")], "screen.key_choose"),
        (&[(A::Toggle, "Space"), (A::ToggleAll, "a")], "screen.key_toggle"),
    ]),
];

/// The first of `scopes` that binds the key decides.
pub fn action(key: &KeyEvent, scopes: &[Scope]) -> Option<Action> {
    let name = name(key)?;
    let bindings =
        scopes.iter().flat_map(|&scope| TABLE.iter().filter(move |row| row.0 == scope)).flat_map(|row| row.2);
    bindings.flat_map(|binding| binding.0).find(|(_, keys)| keys.split(' ').any(|key| key == name)).map(|bound| bound.0)
}

/// The character that a key types. AltGr arrives as Ctrl+Alt on Windows.
pub fn typed(key: &KeyEvent) -> Option<char> {
    let plain = key.modifiers.contains(KeyModifiers::CONTROL) == key.modifiers.contains(KeyModifiers::ALT);
    key.code
        .as_char()
        .filter(|character| plain && !character.is_control() && !key.modifiers.contains(KeyModifiers::SUPER))
}

fn name(key: &KeyEvent) -> Option<String> {
    let held = |modifier, name| if key.modifiers.contains(modifier) { name } else { "" };
    let prefix = [held(KeyModifiers::CONTROL, "Ctrl+"), held(KeyModifiers::ALT, "Alt+")].concat();
    Some(match key.code {
        KeyCode::Char(' ') => prefix + "Space",
        KeyCode::Char(_) if prefix.is_empty() => typed(key)?.into(),
        // The byte that Ctrl+_ sends is also that of Ctrl+7.
        KeyCode::Char('7' | '-') if prefix == "Ctrl+" => prefix + "_",
        KeyCode::Char(character) => format!("{prefix}{}", character.to_ascii_uppercase()),
        KeyCode::BackTab => "Shift+Tab".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::F(number) => format!("F{number}"),
        code @ (KeyCode::Enter | KeyCode::Tab) => format!("{prefix}{}{code:?}", held(KeyModifiers::SHIFT, "Shift+")),
        code => format!("{prefix}{code:?}"),
    })
}

/// Every binding, as Markdown.
pub fn help() -> String {
    let mut text = format!("{}\n", lookup("screen.help_intro"));
    for (_, title, bindings) in TABLE {
        text += &format!("\n## {}\n\n{}\n|---|---|\n", lookup(title), lookup("screen.help_columns"));
        for (actions, meaning) in bindings {
            let keys: Vec<_> = actions.iter().map(|(_, keys)| format!("`{}`", keys.replace(' ', "` `"))).collect();
            text += &format!("| {} | {} |\n", keys.join(" / "), lookup(meaning));
        }
    }
    text
}
