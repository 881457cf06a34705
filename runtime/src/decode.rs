//! Decodes a step. `postcard` reads each number, but the walk over the fields is ours: with an
//! error path after every field, its own takes 10 KiB of a microcontroller's flash.

use crate::format::Step;
use core::convert::Infallible;
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Visitor};

type Error = postcard::DeserializerError<Infallible, Infallible>;
type Result<T> = core::result::Result<T, Error>;

/// What is left of a program, until a field cannot be read. All fields from then on read as zero.
struct Fields<'a>(Option<&'a [u8]>);

/// Takes the next step off `program`.
#[inline(never)]
pub(crate) fn decode(program: &mut &[u8]) -> Option<Step> {
    let mut fields = Fields(Some(program));
    let step = Step::deserialize(&mut fields).ok()?;
    *program = fields.0?;
    Some(step)
}

impl Fields<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn take<T: DeserializeOwned + Default>(&mut self) -> T {
        let (value, rest) = self.0.and_then(|bytes| postcard::take_from_bytes(bytes).ok()).unzip();
        self.0 = rest;
        value.unwrap_or_default()
    }
}

/// Declares methods that only hand something to their visitor.
macro_rules! visits {
    ($fields:ident, $visitor:ident; $($name:ident($($unused:ty),*) => $body:expr;)*) => {$(
        #[inline]
        fn $name<V: Visitor<'de>>($fields, $(_: $unused,)* $visitor: V) -> Result<V::Value> {
            $body
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de> de::Deserializer<'de> for &mut Fields<'_> {
    type Error = Error;

    visits! {
        self, visitor;
        deserialize_any() => { let _ = visitor; Err(Error::UnsupportedDeserAny) };
        deserialize_bool() => visitor.visit_bool(self.take());
        deserialize_u8() => visitor.visit_u8(self.take());
        deserialize_u16() => visitor.visit_u16(self.take());
        deserialize_u32() => visitor.visit_u32(self.take());
        deserialize_f32() => visitor.visit_f32(self.take());
        deserialize_option() => if self.take() { visitor.visit_some(self) } else { visitor.visit_none() };
        deserialize_tuple(usize) => visitor.visit_seq(self);
        deserialize_struct(&'static str, Names) => visitor.visit_seq(self);
        deserialize_enum(&'static str, Names) => visitor.visit_enum(self);
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u64 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple_struct map identifier ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Fields<'_> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        seed.deserialize(self).map(Some)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Fields<'_> {
    type Error = Error;
    type Variant = Self;

    #[inline]
    fn variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<(T::Value, Self)> {
        let variant_index = de::value::U32Deserializer::<Error>::new(self.take());
        Ok((seed.deserialize(variant_index)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Fields<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    visits! {
        self, visitor;
        tuple_variant(usize) => visitor.visit_seq(self);
        struct_variant(Names) => visitor.visit_seq(self);
    }
}
