//! The wheel, clicks and drags. None of them answers a dialog.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::{App, Layer, Request, Side};
use crate::tui::pane::{Preview, Role};

const WHEEL_ROWS: isize = 3;

#[derive(Clone, Copy)]
pub enum Grab {
    Text(Side),
    /// The border to the right of a pane: along it is the scrollbar, and across it the width of the panes.
    Border(Side, Position),
}

impl App {
    pub(super) fn mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let with_border = |area: Rect| Rect { width: area.width + u16::from(!area.is_empty()), ..area };
        let over = [Side::Pager, Side::Tools, Side::Chat]
            .into_iter()
            .find(|&side| with_border(self.areas.of(side)).contains(position));
        match (mouse.kind, self.grabbed) {
            (MouseEventKind::ScrollUp, _) => self.wheel(over, -1),
            (MouseEventKind::ScrollDown, _) => self.wheel(over, 1),
            _ if !self.layers.is_empty() => self.grabbed = None,
            (MouseEventKind::Down(MouseButton::Left), _) => self.press(over, position),
            (MouseEventKind::Drag(MouseButton::Left), Some(Grab::Text(side))) => self.pane(side).drag(position),
            (MouseEventKind::Drag(MouseButton::Left), Some(Grab::Border(side, from))) => {
                self.drag_border(side, from, position)
            }
            (MouseEventKind::Up(MouseButton::Left), Some(grab)) => {
                self.grabbed = None;
                match grab {
                    Grab::Text(side) => self.release(side, position),
                    Grab::Border(side, from) if from == position => self.drag_border(side, from, position),
                    Grab::Border(..) => {}
                }
            }
            _ => {}
        }
    }

    fn wheel(&mut self, over: Option<Side>, direction: isize) {
        match self.layers.front_mut() {
            Some(Layer::Question(_, question)) => question.step(direction),
            Some(Layer::Approval(_, modal)) if modal.body.overflows() => modal.body.scroll(direction * WHEEL_ROWS),
            _ => self.pane(over.unwrap_or(self.active_side())).scroll(direction * WHEEL_ROWS),
        }
    }

    fn press(&mut self, over: Option<Side>, position: Position) {
        [Side::Chat, Side::Tools].into_iter().for_each(|side| _ = self.pane(side).clear_drag());
        self.grabbed = match over {
            Some(side) if position.x == self.areas.of(side).right() => Some(Grab::Border(side, position)),
            Some(side) => {
                self.pane(side).start_drag(position);
                Some(Grab::Text(side))
            }
            None if self.areas.input.contains(position) && self.search.is_none() => {
                self.set_focus(None);
                self.draft.field.click(position);
                self.menu.follow(&self.draft, &self.slash_commands);
                None
            }
            None => None,
        };
    }

    fn drag_border(&mut self, side: Side, from: Position, to: Position) {
        let (area, width) = (self.areas.of(side), u32::from(self.frame.area.width).max(1));
        if side == Side::Chat && !self.areas.tools.is_empty() && to.x.abs_diff(from.x) > 2 * to.y.abs_diff(from.y) {
            self.resize_tools((width.saturating_sub(u32::from(to.x) + 1) * 100 / width) as u16);
        } else {
            let share = f64::from(to.y.saturating_sub(area.y)) / f64::from(area.height.max(2) - 1);
            self.pane(side).scroll_to_share(share);
        }
    }

    /// A drag copies. A click selects a call or something folded, and a second one unfolds it.
    fn release(&mut self, side: Side, position: Position) {
        let pane = self.pane(side);
        let text = pane.dragged_text();
        if !text.is_empty() {
            return self.requests.push_back(Request::Copy(text));
        }
        pane.clear_drag();
        let Some(index) = pane.item_at(position).filter(|_| side != Side::Pager) else { return };
        let item = &pane.items()[index];
        if pane.selected == Some(index) {
            self.toggle(side, index);
        } else if matches!(item.role, Role::Call(_)) || item.role != Role::Prompt && item.preview != Preview::All {
            self.focus = Some(side);
            self.select(side, index);
        }
    }
}
