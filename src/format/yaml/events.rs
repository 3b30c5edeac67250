//! libyaml's events behind a safe face. PyYAML and Psych both use libyaml, so this accepts and
//! refuses what they do.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

pub struct Parser<'a> {
    /// Boxed, because libyaml keeps pointers into the parser.
    raw: Box<MaybeUninit<sys::yaml_parser_t>>,
    input: PhantomData<&'a [u8]>,
}

/// A place in the input. Line and column count from 1, the byte offset from 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub line: u32,
    pub column: u32,
    pub offset: usize,
}

#[derive(Debug)]
pub enum Event {
    DocumentStart,
    DocumentEnd,
    StreamEnd,
    Alias(String),
    Scalar(Scalar),
    ListStart(Properties),
    MapStart(Properties),
    /// The end of a list or a dictionary.
    End,
}

#[derive(Debug)]
pub struct Scalar {
    pub text: arcstr::ArcStr,
    /// Neither quoted nor a block.
    pub is_plain: bool,
    /// The bytes of the input that it is written in, with its tag and quotes.
    pub bytes: std::ops::Range<usize>,
    pub properties: Properties,
}

/// A node's anchor and tag.
#[derive(Debug)]
pub struct Properties {
    pub anchor: Option<String>,
    /// As libyaml expands it: `!!str` is `tag:yaml.org,2002:str`.
    pub tag: Option<String>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub problem: String,
    /// What was being read, and where it began.
    pub context: Option<(String, Mark)>,
    /// For bytes that cannot be decoded only the offset is known, and the line is 0.
    pub mark: Mark,
}

impl<'a> Parser<'a> {
    /// A byte-order mark picks the encoding, and is skipped.
    pub fn new(input: &'a [u8]) -> Self {
        let mut raw = Box::new(MaybeUninit::uninit());
        // SAFETY: `initialize` fills the whole parser, and `input` outlives it through `'a`.
        unsafe {
            assert!(
                sys::yaml_parser_initialize(raw.as_mut_ptr()).ok,
                "libyaml aborts rather than fail to allocate"
            );
            sys::yaml_parser_set_input_string(raw.as_mut_ptr(), input.as_ptr(), input.len() as u64);
        }
        Self { raw, input: PhantomData }
    }

    /// Declares the input to be UTF-8, as Psych does; a byte-order mark then counts as a column.
    pub fn of_utf8(input: &'a [u8]) -> Self {
        let mut parser = Self::new(input);
        // SAFETY: the parser is initialized and has no encoding yet.
        unsafe { sys::yaml_parser_set_encoding(parser.raw.as_mut_ptr(), sys::YAML_UTF8_ENCODING) };
        parser
    }

    /// The next event and where it starts. After the end or an error, it is `StreamEnd` for ever.
    pub fn next_event(&mut self) -> Result<(Event, Mark), SyntaxError> {
        let mut slot = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialized. A successful `parse` fills the event, whose type says
        // which member of the union is valid. All text is copied before the event is deleted.
        unsafe {
            if !sys::yaml_parser_parse(self.raw.as_mut_ptr(), slot.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let raw = slot.assume_init_ref();
            let properties = |anchor: *mut u8, tag: *mut u8| Properties {
                anchor: text(anchor.cast()),
                tag: text(tag.cast()),
            };
            let event = match raw.type_ {
                // It says nothing, and is passed over.
                sys::YAML_STREAM_START_EVENT => None,
                sys::YAML_DOCUMENT_START_EVENT => Some(Event::DocumentStart),
                sys::YAML_DOCUMENT_END_EVENT => Some(Event::DocumentEnd),
                sys::YAML_ALIAS_EVENT => {
                    Some(Event::Alias(text(raw.data.alias.anchor.cast()).unwrap_or_default()))
                }
                sys::YAML_SCALAR_EVENT => {
                    let scalar = &raw.data.scalar;
                    let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                    Some(Event::Scalar(Scalar {
                        text: str::from_utf8(bytes)
                            .map_or_else(|_| String::from_utf8_lossy(bytes).into(), Into::into),
                        is_plain: scalar.style == sys::YAML_PLAIN_SCALAR_STYLE,
                        bytes: raw.start_mark.index as usize..raw.end_mark.index as usize,
                        properties: properties(scalar.anchor, scalar.tag),
                    }))
                }
                sys::YAML_SEQUENCE_START_EVENT => Some(Event::ListStart(properties(
                    raw.data.sequence_start.anchor,
                    raw.data.sequence_start.tag,
                ))),
                sys::YAML_MAPPING_START_EVENT => Some(Event::MapStart(properties(
                    raw.data.mapping_start.anchor,
                    raw.data.mapping_start.tag,
                ))),
                sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Some(Event::End),
                _ => Some(Event::StreamEnd),
            };
            let start = mark(raw.start_mark);
            sys::yaml_event_delete(slot.as_mut_ptr());
            match event {
                Some(event) => Ok((event, start)),
                None => self.next_event(),
            }
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialized, and its messages are static C strings or null.
        unsafe {
            let raw = self.raw.assume_init_ref();
            let undecodable = Mark { offset: raw.problem_offset as usize, ..Mark::default() };
            SyntaxError {
                problem: text(raw.problem.cast())
                    .unwrap_or_else(|| "this is not valid YAML".to_owned()),
                context: text(raw.context.cast()).map(|context| (context, mark(raw.context_mark))),
                mark: if raw.error == sys::YAML_READER_ERROR {
                    undecodable
                } else {
                    mark(raw.problem_mark)
                },
            }
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser was initialized in `new`, and is not used again.
        unsafe { sys::yaml_parser_delete(self.raw.as_mut_ptr()) }
    }
}

/// # Safety
/// `pointer` is null or leads to a C string.
unsafe fn text(pointer: *const c_char) -> Option<String> {
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

fn mark(raw: sys::yaml_mark_t) -> Mark {
    Mark { line: raw.line as u32 + 1, column: raw.column as u32 + 1, offset: raw.index as usize }
}
