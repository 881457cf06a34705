//! A layout is a table of column names. This module finds which layout a header is, and binds
//! each of our fields to a column and a unit.

use super::{ColumnMap, Unit};
use anyhow::{Context, Result, bail, ensure};
use std::marker::PhantomData;

/// What a kind of table can say. Declared with [`fields!`].
pub trait Field: Copy + PartialEq + 'static {
    /// Each field, its name in a recipe, and the unit that we keep it in.
    const ALL: &[(Self, &str, Option<Unit>)];

    fn index(self) -> usize;

    fn name(self) -> &'static str {
        Self::ALL[self.index()].1
    }

    fn unit(self) -> Option<Unit> {
        Self::ALL[self.index()].2
    }
}

/// Declares an enum of fields: `Variant "name in a recipe" in Unit`.
macro_rules! fields {
    ($name:ident { $($field:ident $text:literal $(in $unit:ident)?,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($field),* }

        impl $crate::read::layout::Field for $name {
            const ALL: &[(Self, &str, Option<$crate::read::Unit>)] =
                &[$((Self::$field, $text, fields!(@unit $($unit)?))),*];

            #[inline]
            fn index(self) -> usize {
                self as usize
            }
        }
    };
    (@unit) => { None };
    (@unit $unit:ident) => { Some($crate::read::Unit::$unit) };
}
pub(super) use fields;

/// One publisher's way of naming columns.
pub struct Layout<F: 'static> {
    pub name: &'static str,
    /// Each field's names, best first, separated by spaces.
    pub columns: &'static [(F, &'static str)],
    /// The fields whose unit is not ours.
    pub units: &'static [(F, Unit)],
    /// The zone of times without an offset, where the layout fixes one.
    pub zone: Option<&'static str>,
    /// Whether the publisher writes dates as `2/1/2024`, month first.
    pub is_american: bool,
}

impl<F> Layout<F> {
    pub const PLAIN: Self =
        Self { name: "", columns: &[], units: &[], zone: None, is_american: false };
}

/// A kind of table, such as flights.
pub struct Kind<F: 'static> {
    /// Its name in a recipe and in messages.
    pub name: &'static str,
    /// Its layouts. The first is our own, in which a field's name is its column's.
    pub layouts: &'static [&'static Layout<F>],
    /// Where names such as `temp` do not say their unit: the field that a header must name as a
    /// layout does, to be of that layout. Without one, a header may mix the layouts' names.
    pub signature: Option<F>,
}

/// A column's name without letter case, spaces and punctuation: `CRS_DEP_TIME` is `CRSDepTime`.
fn key(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The fields of one table.
pub struct Columns<F> {
    pub header: Vec<String>,
    /// Whether a title above the header gives a value to all rows.
    pub depends_on_titles: bool,
    /// By field: its column and that column's unit.
    bound: Vec<Option<(usize, Option<Unit>)>>,
    kind: &'static str,
    field: PhantomData<F>,
}

impl<F: Field> Kind<F> {
    /// The fields that `layout` finds among the `keys` of a header, with their columns.
    fn matches(&self, layout: &Layout<F>, keys: &[String]) -> Vec<(F, usize)> {
        let is_ours = layout.name == self.layouts[0].name;
        let ours = F::ALL.iter().filter(|_| is_ours).map(|&(field, name, _)| (field, name));
        let found = ours.chain(layout.columns.iter().copied()).filter_map(|(field, names)| {
            let place = |name| keys.iter().position(|it| *it == name);
            Some((field, names.split(' ').map(key).find_map(place)?))
        });
        found.collect()
    }

    /// How many of a row's cells are column names that we know, less one that may be chance.
    pub fn likeness(&self, row: &[String], map: &ColumnMap) -> usize {
        let keys: Vec<_> = row.iter().map(|name| key(name)).collect();
        let known = self.layouts.iter().flat_map(|layout| self.matches(layout, &keys));
        let mapped = map.columns.values().flat_map(|it| keys.iter().position(|k| *k == key(it)));
        let mut columns: Vec<_> = known.map(|(_, column)| column).chain(mapped).collect();
        columns.sort_unstable();
        columns.dedup();
        columns.len().saturating_sub(1)
    }

    fn field(&self, name: &str) -> Result<F> {
        F::ALL.iter().find(|(_, known, _)| *known == name).map(|it| it.0).with_context(|| {
            let names: Vec<_> = F::ALL.iter().map(|it| it.1).collect();
            format!("[data.{}] has no field `{name}`; it has {}", self.name, names.join(", "))
        })
    }

    /// Finds the layout of `header`, and each field's column. The user's `map` comes first.
    pub fn bind(&self, header: &[String], map: &ColumnMap) -> Result<(&Layout<F>, Columns<F>)> {
        let keys: Vec<_> = header.iter().map(|name| key(name)).collect();
        let mut found: Vec<_> =
            self.layouts.iter().map(|&it| (it, self.matches(it, &keys))).collect();
        if let Some(signature) = self.signature {
            let ours = self.layouts[0].name;
            found.retain(|(it, has)| it.name == ours || has.iter().any(|it| it.0 == signature));
        }
        found.sort_by_key(|(_, has)| std::cmp::Reverse(has.len()));
        let best = found[0].0.name;
        found.retain(|(layout, _)| self.signature.is_none() || layout.name == best);

        let mut bound = vec![None; F::ALL.len()];
        for (name, column) in &map.columns {
            let place = header.iter().position(|it| it == column);
            let Some(place) = place.or_else(|| keys.iter().position(|it| *it == key(column)))
            else {
                bail!("the recipe names the column `{column}`, but {}", listing(header));
            };
            let field = self.field(name)?;
            bound[field.index()] = Some((place, field.unit()));
        }
        for (layout, has) in &found {
            for &(field, column) in has {
                if bound.iter().flatten().all(|&(taken, _)| taken != column) {
                    let unit = layout.units.iter().find(|it| it.0 == field).map(|it| it.1);
                    bound[field.index()].get_or_insert((column, unit.or(field.unit())));
                }
            }
        }
        for (name, &unit) in &map.units {
            let field = self.field(name)?;
            let fits = field.unit().is_some_and(|ours| ours.measures_the_same_as(unit));
            ensure!(fits, "in [data.{}.units], `{name}` cannot be in {unit:?}", self.name);
            if let Some((_, bound)) = &mut bound[field.index()] {
                *bound = Some(unit);
            }
        }
        let columns = Columns {
            header: header.into(),
            depends_on_titles: false,
            bound,
            kind: self.name,
            field: PhantomData,
        };
        // A table that the recipe describes is nobody's layout, whatever other names it shares.
        let is_described = map.columns.len() > found[0].1.len() && self.signature.is_none();
        Ok((if is_described { self.layouts[0] } else { found[0].0 }, columns))
    }
}

fn listing(header: &[String]) -> String {
    format!("the header has {}", super::report::excerpt(&header.join(", ")))
}

impl<F: Field> Columns<F> {
    #[inline]
    pub fn get(&self, field: F) -> Option<(usize, Option<Unit>)> {
        self.bound[field.index()]
    }

    #[inline]
    pub fn has(&self, field: F) -> bool {
        self.get(field).is_some()
    }

    pub fn unit(&self, field: F) -> Option<Unit> {
        self.get(field)?.1
    }

    /// The columns that are bound to a field.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.bound.iter().flatten().map(|&(column, _)| column)
    }

    /// Whether `header` has the same names as ours, in the columns that are used. A table that
    /// depends on its titles never continues under a second header, which has titles of its own.
    pub fn is_under(&self, header: &[String]) -> bool {
        !self.depends_on_titles
            && self
                .used()
                .all(|at| header.get(at).is_some_and(|it| key(it) == key(&self.header[at])))
    }

    /// Binds `field` to `column`.
    pub fn set(&mut self, field: F, column: usize) {
        self.bound[field.index()] = Some((column, None));
    }

    /// The error for a table that lacks `field`, which files call by names like the `examples`.
    pub fn lacks(&self, field: F, examples: &str) -> anyhow::Error {
        anyhow::anyhow!(
            "the column `{name}` ({examples}) is missing: {}. If it has another name, give that in \
             a --recipe: [data.{}.columns] {name} = \"its name\"",
            listing(&self.header),
            self.kind,
            name = field.name(),
        )
    }

    pub fn require(&self, field: F, examples: &str) -> Result<()> {
        if self.has(field) { Ok(()) } else { Err(self.lacks(field, examples)) }
    }
}
