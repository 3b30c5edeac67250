//! The lookup `csvfile`.

use crate::ansible::arguments::key_values;
use crate::ansible::render::scope::Scope;
use crate::jinja::{self, Args, Error, Object, Result, fail};
use crate::value::Origin;

impl Scope<'_> {
    /// Gives a field of the first row with this key. The options may also stand in the term:
    /// `web1 file=ports.csv delimiter=, col=2`.
    pub(super) fn csv_value(&mut self, term: &str, args: &Args) -> Result<Vec<Object>> {
        let inline =
            key_values(term, Origin::BUILT_IN).map_err(|error| Error::new(error.message))?;
        let given =
            |name| inline.get(name).map(Object::from).or_else(|| args.keyword(name).value.cloned());
        let option = |name, default: &str| given(name).unwrap_or_else(|| default.into()).text();
        let unsupported =
            || Error::unknown("the lookup csvfile is not supported with these options");
        let column = |name, default| option(name, default)?.parse().map_err(|_| unsupported());
        let key_column: usize = column("keycol", "0")?;
        let value_column: usize = column("col", "1")?;
        let delimiter = match option("delimiter", "TAB")?.as_bytes() {
            b"TAB" => b'\t',
            [only] => *only,
            _ => return Err(unsupported()),
        };
        if option("encoding", "utf-8")? != "utf-8" {
            return Err(unsupported());
        }
        let key = option("_raw_params", "")?;
        let contents = self.file_contents(&option("file", "ansible.csv")?)?;
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(contents.str()?.as_bytes());
        for row in reader.records() {
            jinja::step()?;
            let row = row.map_err(|_| Error::new("the file is no CSV file"))?;
            match (row.get(key_column), row.get(value_column)) {
                (Some(own), _) if own != key => {}
                (Some(_), Some(value)) => return Ok(vec![value.into()]),
                _ => return fail("a row of the CSV file has too few columns"),
            }
        }
        jinja::common::kept(given("default").into_iter().collect(), |it| Ok(!it.is_none()?))
    }
}
