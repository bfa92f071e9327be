use clack_extensions::gui::{GuiApiType, GuiConfiguration, PluginGui};
use clack_host::prelude::*;

use super::support::ENTRY;

/// Qtractor decides in this way whether there is an editor.
#[test]
fn a_host_that_offers_no_extensions_learns_of_the_editor_and_cannot_crash_it() {
    let info = HostInfo::new("Scanner", "Ormia", "", "1").unwrap();
    let mut instance = PluginInstance::<()>::new(|_| (), |_| (), &ENTRY, c"org.ormia.ormia", &info).unwrap();
    let gui: PluginGui = instance.plugin_shared_handle().get_extension().unwrap();
    let embedded =
        GuiConfiguration { api_type: GuiApiType::default_for_current_platform().unwrap(), is_floating: false };
    assert!(gui.is_api_supported(&instance.plugin_handle(), embedded));
    assert!(gui.create(&instance.plugin_handle(), embedded).is_err());
}
