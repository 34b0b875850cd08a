-- Format 1. A store is made, or brought up to date, by running these files in order. Never change one that is released.
-- Dates are YYYY-MM-DD, instants are ISO 8601 with an offset, and `words` is JSON with an entry for each language.

-- Each update that changed anything. `series` is JSON: the id of each series of the study, by name.
CREATE TABLE updates (id INTEGER PRIMARY KEY, at TEXT NOT NULL, series TEXT NOT NULL, words TEXT NOT NULL);

-- What a series is, as JSON. Its latest description stands.
CREATE TABLE descriptions (series INTEGER NOT NULL, update_id INTEGER NOT NULL, description TEXT NOT NULL);

-- Each version of each value, which is a number or a category's text. `seen` is the origin from which a revision counts,
-- and NULL for a first version. `via` is 'file', 'given' or 'typed'.
CREATE TABLE versions (
    series INTEGER NOT NULL, update_id INTEGER NOT NULL, date TEXT NOT NULL, value NOT NULL, row INTEGER NOT NULL,
    contract TEXT, delivery_month INTEGER, release_date TEXT, open_interest REAL, via TEXT NOT NULL, seen TEXT
);
CREATE INDEX versions_of_series ON versions (series);

-- An issue has the id of its update. `subject` says what was forecast; `start` is the default start of the backtest,
-- where the study named none. `study` and `provenance` are JSON.
CREATE TABLE issues (
    id INTEGER PRIMARY KEY, subject TEXT NOT NULL, origin TEXT NOT NULL, start TEXT, study TEXT NOT NULL,
    provenance TEXT NOT NULL
);
CREATE TABLE forecasts (
    issue INTEGER NOT NULL, horizon INTEGER NOT NULL, date TEXT NOT NULL, last REAL, forecast REAL,
    q05 REAL, q10 REAL, q25 REAL, q50 REAL, q75 REAL, q90 REAL, q95 REAL, p_fall REAL, p_flat REAL, p_rise REAL,
    typical_move REAL, PRIMARY KEY (issue, horizon)
);
CREATE TABLE changes (issue INTEGER NOT NULL, horizon INTEGER NOT NULL, cause TEXT NOT NULL, series TEXT, change REAL);

-- The latest outcome of a forecast stands. A NULL `actual` withdraws an earlier one.
CREATE TABLE outcomes (
    update_id INTEGER NOT NULL, issue INTEGER NOT NULL, horizon INTEGER NOT NULL, date TEXT NOT NULL, actual REAL
);

CREATE TABLE warnings (
    id INTEGER PRIMARY KEY, update_id INTEGER NOT NULL, origin TEXT NOT NULL, kind TEXT NOT NULL, about TEXT NOT NULL,
    words TEXT NOT NULL
);
CREATE TABLE clearings (warning INTEGER PRIMARY KEY, update_id INTEGER NOT NULL);
CREATE TABLE deliveries (update_id INTEGER NOT NULL, at TEXT NOT NULL);

-- Fits and folds as safetensors, with their notes as JSON: the one table from which anything is ever removed.
CREATE TABLE cache (
    key TEXT PRIMARY KEY, issued INTEGER NOT NULL DEFAULT 0, sha256 TEXT NOT NULL, notes TEXT NOT NULL, arrays BLOB NOT NULL
);
