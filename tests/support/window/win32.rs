#![allow(clippy::undocumented_unsafe_blocks)] // All of it is calls on a window that this thread owns.

use std::{mem, ptr::null_mut};

use clack_extensions::gui::{GuiApiType, Window};
use windows_sys::{
    Win32::{Foundation::HWND, UI::WindowsAndMessaging::*},
    w,
};

pub const API: GuiApiType = GuiApiType::WIN32;

/// The editor draws on the host's thread.
pub fn serve_messages() {
    unsafe {
        let mut message = mem::zeroed();
        // A slow editor always has another frame to draw.
        for _ in 0..8 {
            if PeekMessageW(&mut message, null_mut(), 0, 0, PM_REMOVE) != 0 {
                TranslateMessage(&message);
                DispatchMessageW(&message);
            }
        }
    }
}

pub struct Parent(pub HWND);

impl Parent {
    pub fn open(width: u32, height: u32) -> Self {
        let (class, style, none) = (w!("Ormia test host"), WS_POPUP | WS_VISIBLE | WS_CLIPCHILDREN, null_mut());
        unsafe {
            RegisterClassW(&WNDCLASSW { lpfnWndProc: Some(DefWindowProcW), lpszClassName: class, ..mem::zeroed() });
            Self(CreateWindowExW(0, class, class, style, 0, 0, width as i32, height as i32, none, none, none, none))
        }
    }

    pub fn for_clap(&self) -> Window<'_, '_> {
        unsafe { Window::from_win32_hwnd(self.0) }
    }

    pub fn resize(&self, width: u32, height: u32) {
        unsafe { MoveWindow(self.0, 0, 0, width as i32, height as i32, 1) };
    }

    pub fn has_child(&self) -> bool {
        !unsafe { GetWindow(self.0, GW_CHILD) }.is_null()
    }
}

impl Drop for Parent {
    fn drop(&mut self) {
        unsafe { DestroyWindow(self.0) };
    }
}
