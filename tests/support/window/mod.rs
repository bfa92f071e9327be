//! A window for the editor to live in.

#[cfg_attr(target_os = "linux", path = "x11.rs")]
#[cfg_attr(windows, path = "win32.rs")]
mod system;

use clack_extensions::gui::{GuiConfiguration, GuiSize, PluginGui};
pub use system::{Parent, serve_messages};

use super::Host;

pub struct Frame(pub Parent);

impl Frame {
    pub fn open(host: &mut Host) -> Self {
        let (gui, handle) = (host.extension::<PluginGui>(), host.instance.plugin_handle());
        gui.create(&handle, GuiConfiguration { api_type: system::API, is_floating: false }).unwrap();
        let GuiSize { width, height } = gui.get_size(&handle).unwrap();
        let parent = Parent::open(width, height);
        // SAFETY: the window lasts until `close` has destroyed the editor.
        unsafe { gui.set_parent(&handle, parent.for_clap()) }.unwrap();
        gui.show(&handle).unwrap();
        Self(parent)
    }

    pub fn resize(&self, host: &mut Host, width: u32, height: u32) {
        self.0.resize(width, height);
        host.extension::<PluginGui>().set_size(&host.instance.plugin_handle(), GuiSize { width, height }).unwrap();
    }

    pub fn close(self, host: &mut Host) {
        host.extension::<PluginGui>().destroy(&host.instance.plugin_handle());
        assert!(!self.0.has_child(), "the editor's window outlived its closing");
    }
}
