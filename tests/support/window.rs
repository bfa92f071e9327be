//! An X11 window for the editor to live in.

use clack_extensions::gui::{GuiApiType, GuiConfiguration, GuiSize, PluginGui, Window};
use x11rb::{
    connection::Connection,
    protocol::xproto::{ConfigureWindowAux, ConnectionExt, WindowClass},
    rust_connection::RustConnection,
};

use super::Host;

pub struct Frame {
    connection: RustConnection,
    id: u32,
}

impl Frame {
    pub fn open(host: &mut Host) -> Self {
        let (connection, screen) = x11rb::connect(None).expect("a display");
        let (id, root) = (connection.generate_id().unwrap(), connection.setup().roots[screen].root);
        let (gui, handle) = (host.extension::<PluginGui>(), host.instance.plugin_handle());
        gui.create(&handle, GuiConfiguration { api_type: GuiApiType::X11, is_floating: false }).unwrap();
        let GuiSize { width, height } = gui.get_size(&handle).unwrap();
        connection
            .create_window(
                0,
                id,
                root,
                0,
                0,
                width as u16,
                height as u16,
                0,
                WindowClass::INPUT_OUTPUT,
                0,
                &Default::default(),
            )
            .unwrap();
        connection.map_window(id).unwrap().check().unwrap();
        // SAFETY: the window lasts until `close` has destroyed the editor.
        unsafe { gui.set_parent(&handle, Window::from_x11_handle(id.into())) }.unwrap();
        gui.show(&handle).unwrap();
        Self { connection, id }
    }

    pub fn resize(&self, host: &mut Host, width: u32, height: u32) {
        self.connection
            .configure_window(self.id, &ConfigureWindowAux::new().width(width).height(height))
            .unwrap()
            .check()
            .unwrap();
        host.extension::<PluginGui>().set_size(&host.instance.plugin_handle(), GuiSize { width, height }).unwrap();
    }

    pub fn close(self, host: &mut Host) {
        host.extension::<PluginGui>().destroy(&host.instance.plugin_handle());
        let children = self.connection.query_tree(self.id).unwrap().reply().unwrap().children;
        assert!(children.is_empty(), "the editor's window outlived its closing");
    }
}
