//! Leaves the keyboard to the host, unless a field is being typed in.
//!
//! The window takes the focus at every click. On macOS it passes on the keys that it does not use, but under X11 and
//! Windows it swallows them, so there the focus is given back.

use egui::Context;
use nice_plug_egui::baseview::WindowContext;

#[derive(Default)]
pub struct Keyboard {
    /// `None` when the focus may have moved since it was last placed.
    is_typing: Option<bool>,
    was_clicked: bool,
}

impl Keyboard {
    /// After each frame.
    pub fn place_focus(&mut self, context: &Context, window: &WindowContext) {
        let is_typing = context.egui_wants_keyboard_input();
        let (is_pressed, is_down) = context.input(|input| (input.pointer.any_pressed(), input.pointer.any_down()));
        if is_pressed {
            (self.is_typing, self.was_clicked) = (None, true);
        }
        if !is_down && self.is_typing.replace(is_typing) != Some(is_typing) {
            if is_typing {
                // Without the focus the field cannot be typed in, and nothing else is harmed.
                let _ = window.focus();
            }
            system::share(window, is_typing, self.was_clicked && !is_typing);
        }
    }
}

#[cfg(target_os = "linux")]
mod system {
    use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
    use x11rb::{
        CURRENT_TIME, NONE,
        connection::Connection,
        protocol::xproto::{AtomEnum, ChangeWindowAttributesAux, ConnectionExt, EventMask, InputFocus, Window},
        xcb_ffi::XCBConnection,
    };

    use super::WindowContext;

    pub fn share(window: &WindowContext, takes_keys: bool, returns_focus: bool) -> Option<()> {
        let handle = window.platform_handle();
        let (RawDisplayHandle::Xcb(display), RawWindowHandle::Xcb(window)) =
            (handle.display_handle().ok()?.as_raw(), handle.window_handle().ok()?.as_raw())
        else {
            return None;
        };
        // SAFETY: `handle` keeps the window's connection open, and it is only borrowed.
        let x11 = unsafe { XCBConnection::from_raw_xcb_connection(display.connection?.as_ptr(), false) }.ok()?;
        let window = window.window.get();
        // A key goes to the window under the pointer if that asks for keys, even while the host has the focus.
        let (keys, asked) = (
            EventMask::KEY_PRESS | EventMask::KEY_RELEASE,
            x11.get_window_attributes(window).ok()?.reply().ok()?.your_event_mask,
        );
        let mask = if takes_keys { asked | keys } else { asked.remove(keys) };
        x11.change_window_attributes(window, &ChangeWindowAttributesAux::new().event_mask(mask)).ok()?;
        if returns_focus && x11.get_input_focus().ok()?.reply().ok()?.focus == window {
            x11.set_input_focus(InputFocus::PARENT, top_level(&x11, window)?, CURRENT_TIME).ok()?;
        }
        x11.flush().ok()
    }

    /// The host's window around `window`: the one that the window manager looks after, or else the outermost.
    fn top_level(x11: &XCBConnection, mut window: Window) -> Option<Window> {
        let state = x11.intern_atom(false, b"WM_STATE").ok()?.reply().ok()?.atom;
        loop {
            let tree = x11.query_tree(window).ok()?.reply().ok()?;
            let is_managed =
                x11.get_property(false, window, state, AtomEnum::ANY, 0, 0).ok()?.reply().ok()?.type_ != NONE;
            if is_managed || tree.parent == tree.root {
                return Some(window);
            }
            window = tree.parent;
        }
    }
}

#[cfg(windows)]
mod system {
    use raw_window_handle::{HasWindowHandle, RawWindowHandle};
    use windows_sys::Win32::UI::{
        Input::KeyboardAndMouse::{GetFocus, SetFocus},
        WindowsAndMessaging::GetParent,
    };

    use super::WindowContext;

    pub fn share(window: &WindowContext, _takes_keys: bool, returns_focus: bool) -> Option<()> {
        let RawWindowHandle::Win32(handle) = window.window_handle().ok()?.as_raw() else { return None };
        let window = handle.hwnd.get() as _;
        // SAFETY: the window is alive, and this is its thread.
        unsafe {
            if returns_focus && GetFocus() == window && !GetParent(window).is_null() {
                SetFocus(GetParent(window));
            }
        }
        Some(())
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod system {
    pub fn share(_: &super::WindowContext, _takes_keys: bool, _returns_focus: bool) {}
}
