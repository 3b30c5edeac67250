//! EPP templates to tokens: text becomes `Kind::Verbatim`, and the code in tags is read as anywhere.

use super::lexer::Lexer;
use super::token::{Kind, Token};
use crate::diagnostic::{Diagnostic, Result};

impl Lexer<'_> {
    pub fn template(mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            self.text_before_tag(&mut tokens)?;
            if !self.eat("<%") {
                tokens.push(self.here(Kind::End));
                return Ok(tokens);
            }
            self.tag(&mut tokens)?;
        }
    }

    /// Reads the text up to the next tag that holds code. A comment ends a token, so that the text
    /// after it knows its line.
    fn text_before_tag(&mut self, tokens: &mut Vec<Token>) -> Result<()> {
        let mut text = String::new();
        let mut start = self.here(Kind::End);
        loop {
            let rest = self.rest();
            text.push_str(
                &self.advance(rest.find("<%").unwrap_or(rest.len())).replace("%%>", "%>"),
            );
            if self.rest().starts_with("<%-") || self.rest().starts_with("<%#-") {
                text.truncate(text.trim_end_matches([' ', '\t']).len());
            }
            if self.eat("<%%") {
                text.push_str("<%");
                continue;
            }
            if !text.is_empty() {
                tokens.push(Token {
                    kind: Kind::Verbatim(std::mem::take(&mut text).into()),
                    ..start
                });
            }
            if !self.rest().starts_with("<%#") {
                return Ok(());
            }
            self.comment()?;
            start = self.here(Kind::End);
        }
    }

    fn comment(&mut self) -> Result<()> {
        let rest = self.rest();
        let end =
            rest.match_indices("%>").map(|(end, _)| end).find(|end| !rest[..*end].ends_with('%'));
        let end = end.ok_or_else(|| self.error("this comment is never closed"))?;
        if self.advance(end + 2).ends_with("-%>") {
            self.trim_line();
        }
        Ok(())
    }

    fn tag(&mut self, tokens: &mut Vec<Token>) -> Result<()> {
        let opened_at = self.at;
        let prints = !self.eat("-") && self.eat("=");
        if prints {
            tokens.push(self.here(Kind::Symbol("<%=")));
        }
        while self.skip_blanks_until(Some("%>"))? {
            let trims = self.eat("-%>");
            if trims || self.eat("%>") {
                if prints {
                    tokens.push(self.here(Kind::Symbol("%>")));
                }
                if trims {
                    self.trim_line();
                }
                return Ok(());
            }
            tokens.push(self.token(tokens.last())?);
        }
        Err(Diagnostic::at(opened_at, "this <% is never closed"))
    }

    /// Drops blanks and one line break.
    fn trim_line(&mut self) {
        let rest = self.rest();
        self.advance(rest.len() - rest.trim_start_matches([' ', '\t']).len());
        self.eat("\r");
        self.eat("\n");
    }
}
