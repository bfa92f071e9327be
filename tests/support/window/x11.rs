use clack_extensions::gui::{GuiApiType, Window};
use x11rb::{
    connection::Connection,
    protocol::xproto::{ConfigureWindowAux, ConnectionExt, WindowClass},
    rust_connection::RustConnection,
};

pub const API: GuiApiType = GuiApiType::X11;

/// The editor has a thread of its own.
pub fn serve_messages() {}

pub struct Parent {
    connection: RustConnection,
    id: u32,
}

impl Parent {
    pub fn open(width: u32, height: u32) -> Self {
        let (connection, screen) = x11rb::connect(None).expect("a display");
        let (id, root) = (connection.generate_id().unwrap(), connection.setup().roots[screen].root);
        let (width, height, class) = (width as u16, height as u16, WindowClass::INPUT_OUTPUT);
        connection.create_window(0, id, root, 0, 0, width, height, 0, class, 0, &Default::default()).unwrap();
        connection.map_window(id).unwrap().check().unwrap();
        Self { connection, id }
    }

    pub fn for_clap(&self) -> Window<'_, '_> {
        Window::from_x11_handle(self.id.into())
    }

    pub fn resize(&self, width: u32, height: u32) {
        let size = ConfigureWindowAux::new().width(width).height(height);
        self.connection.configure_window(self.id, &size).unwrap().check().unwrap();
    }

    pub fn has_child(&self) -> bool {
        !self.connection.query_tree(self.id).unwrap().reply().unwrap().children.is_empty()
    }
}
