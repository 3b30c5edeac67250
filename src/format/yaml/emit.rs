//! libyaml's emitter behind a safe face, for text that has to be the same as PyYAML's.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;

use super::python::CORE_TAGS;

/// A scalar, or the start or end of a list or a dictionary.
pub enum Piece {
    /// `tag` is its type, such as `int`; `style` is one of `'"|>`.
    Scalar {
        text: String,
        tag: &'static str,
        may_be_plain: bool,
        style: Option<char>,
    },
    Start {
        is_map: bool,
        is_flow: bool,
    },
    End {
        is_map: bool,
    },
}

/// The arguments of PyYAML's `dump` that have these names.
pub struct Layout {
    pub indent: usize,
    pub width: usize,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
}

/// Writes the pieces as one document. `None` if they are not one value.
pub fn document(pieces: &[Piece], layout: &Layout) -> Option<String> {
    let mut bytes: Vec<u8> = Vec::new();
    let mut slot = Box::new(MaybeUninit::<sys::yaml_emitter_t>::uninit());
    let emitter = slot.as_mut_ptr();
    let size = |size: usize| i32::try_from(size).unwrap_or(i32::MAX);
    // SAFETY: the emitter is initialized first and deleted last, and neither it nor `bytes` moves
    // in between.
    let is_whole = unsafe {
        if !sys::yaml_emitter_initialize(emitter).ok {
            return None;
        }
        sys::yaml_emitter_set_output(emitter, append, (&raw mut bytes).cast());
        sys::yaml_emitter_set_indent(emitter, size(layout.indent));
        sys::yaml_emitter_set_width(emitter, size(layout.width));
        sys::yaml_emitter_set_unicode(emitter, layout.allow_unicode);
        let is_whole = emit_stream(emitter, pieces, layout);
        sys::yaml_emitter_delete(emitter);
        is_whole
    };
    String::from_utf8(bytes).ok().filter(|_| is_whole)
}

/// Emits a stream of one document, and says whether libyaml took all of it.
///
/// # Safety
/// `emitter` is initialized, and has its output.
unsafe fn emit_stream(
    emitter: *mut sys::yaml_emitter_t,
    pieces: &[Piece],
    layout: &Layout,
) -> bool {
    // SAFETY: an event is emitted only once it has been filled, and the emitter then owns it.
    unsafe {
        let emit = |fill: &dyn Fn(*mut sys::yaml_event_t) -> bool| {
            let mut event = MaybeUninit::uninit();
            fill(event.as_mut_ptr()) && sys::yaml_emitter_emit(emitter, event.as_mut_ptr()).ok
        };
        let stream_start =
            |event| sys::yaml_stream_start_event_initialize(event, sys::YAML_UTF8_ENCODING).ok;
        let document_start = |event| {
            let is_implicit = !layout.explicit_start;
            sys::yaml_document_start_event_initialize(
                event,
                null_mut(),
                null_mut(),
                null_mut(),
                is_implicit,
            )
            .ok
        };
        let document_end =
            |event| sys::yaml_document_end_event_initialize(event, !layout.explicit_end).ok;
        let stream_end = |event| sys::yaml_stream_end_event_initialize(event).ok;
        emit(&stream_start)
            && emit(&document_start)
            && pieces.iter().all(|piece| emit(&|event| fill(event, piece)))
            && emit(&document_end)
            && emit(&stream_end)
    }
}

/// Makes the event for a piece, and says whether that worked.
///
/// # Safety
/// `event` may be written.
unsafe fn fill(event: *mut sys::yaml_event_t, piece: &Piece) -> bool {
    // SAFETY: libyaml copies the tag, which ends in a zero, and the text, whose length it is told.
    unsafe {
        match *piece {
            Piece::Scalar { ref text, tag, may_be_plain, style } => {
                let Ok(length) = i32::try_from(text.len()) else { return false };
                let style = match style {
                    Some('\'') => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
                    Some('"') => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                    Some('|') => sys::YAML_LITERAL_SCALAR_STYLE,
                    Some('>') => sys::YAML_FOLDED_SCALAR_STYLE,
                    _ => sys::YAML_PLAIN_SCALAR_STYLE,
                };
                let may_be_quoted = tag == "str";
                let tag = format!("{CORE_TAGS}{tag}\0");
                sys::yaml_scalar_event_initialize(
                    event,
                    null(),
                    tag.as_ptr(),
                    text.as_ptr(),
                    length,
                    may_be_plain,
                    may_be_quoted,
                    style,
                )
                .ok
            }
            Piece::Start { is_map: true, is_flow } => {
                let style = if is_flow {
                    sys::YAML_FLOW_MAPPING_STYLE
                } else {
                    sys::YAML_BLOCK_MAPPING_STYLE
                };
                sys::yaml_mapping_start_event_initialize(event, null(), null(), true, style).ok
            }
            Piece::Start { is_map: false, is_flow } => {
                let style = if is_flow {
                    sys::YAML_FLOW_SEQUENCE_STYLE
                } else {
                    sys::YAML_BLOCK_SEQUENCE_STYLE
                };
                sys::yaml_sequence_start_event_initialize(event, null(), null(), true, style).ok
            }
            Piece::End { is_map: true } => sys::yaml_mapping_end_event_initialize(event).ok,
            Piece::End { is_map: false } => sys::yaml_sequence_end_event_initialize(event).ok,
        }
    }
}

/// The output handler of the emitter. Returning 1 tells libyaml that it succeeded.
///
/// # Safety
/// `bytes` is a `Vec<u8>` that nothing else is using, and `buffer` has `size` bytes.
unsafe fn append(bytes: *mut c_void, buffer: *mut u8, size: u64) -> i32 {
    unsafe {
        (*bytes.cast::<Vec<u8>>())
            .extend_from_slice(std::slice::from_raw_parts(buffer, size as usize));
    }
    1
}
