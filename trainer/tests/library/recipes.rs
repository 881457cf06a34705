//! A recipe of the first release.

use offblock::learn::Recipe;

#[test]
fn every_key_of_the_first_release_is_read() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/format-1/recipe.toml");
    let recipe = Recipe::read(path.as_ref()).unwrap();
    assert_eq!((recipe.gate.leaves, recipe.magc_gru.units, recipe.seed), (15, 16, 3));
    assert_eq!(recipe.tune.unwrap().budget, 12);
}
