//! Reads a configured instance's memories and globals for wizer.

use wasmtime::Store;
use wasmtime::component::{Instance, Lift, WasmList};
use wasmtime_wizer::ComponentInstanceState;

use crate::state::State;

/// Calls the accessors that wizer added. Its own implementation panics where this one records.
pub(crate) struct Reader<'a> {
    pub(crate) store: &'a mut Store<State>,
    pub(crate) instance: Instance,
    pub(crate) failed: bool,
}

impl Reader<'_> {
    async fn call<R: Lift + 'static>(&mut self, interface: &str, name: &str) -> Option<R> {
        let result = async {
            let interface = self.instance.get_export_index(&mut *self.store, None, interface)?;
            let export =
                self.instance.get_export_index(&mut *self.store, Some(&interface), name)?;
            let function =
                self.instance.get_typed_func::<(), (R,)>(&mut *self.store, export).ok()?;
            Some(function.call_async(&mut *self.store, ()).await.ok()?.0)
        }
        .await;
        self.failed |= result.is_none();
        result
    }
}

impl ComponentInstanceState for Reader<'_> {
    async fn call_func_ret_list_u8(
        &mut self,
        interface: &str,
        name: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        let list = self.call::<WasmList<u8>>(interface, name).await;
        contents(list.as_ref().map_or(&[], |list| list.as_le_slice(&*self.store)));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.call(interface, name).await.unwrap_or_default()
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.call(interface, name).await.unwrap_or_default()
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.call(interface, name).await.map_or(0, f32::to_bits)
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.call(interface, name).await.map_or(0, f64::to_bits)
    }
}
