-- Format 2: data that can be taken back, stocks, and a ledger that knows which forecasts stand.

-- `status` is 'taken', 'accepted' (taken on the user's word) or 'removed'. A version whose `seen` is NULL is a
-- correction: it replaces all earlier ones. `file` is the name of the export that gave it.
ALTER TABLE versions ADD COLUMN status TEXT NOT NULL DEFAULT 'taken';
ALTER TABLE versions ADD COLUMN file TEXT;

-- The rest of a futures bar whose close is `value`, and the open of the session after it.
ALTER TABLE versions ADD COLUMN open REAL;
ALTER TABLE versions ADD COLUMN high REAL;
ALTER TABLE versions ADD COLUMN low REAL;
ALTER TABLE versions ADD COLUMN settle REAL;
ALTER TABLE versions ADD COLUMN next_open REAL;

-- The forecast in force after the update, and the earlier update whose data it took back.
ALTER TABLE updates ADD COLUMN issue INTEGER;
ALTER TABLE updates ADD COLUMN undoes INTEGER;
-- The same in the stores of all the targets that one update reached, and greater for a later update. In the store of a
-- target that the update only brought data for, `issue` is the one before, or 0.
ALTER TABLE updates ADD COLUMN batch INTEGER NOT NULL DEFAULT 0;
-- As JSON: the advice given, the data held back, and that day's words for each warning in force, by its id.
ALTER TABLE updates ADD COLUMN advice TEXT NOT NULL DEFAULT '{}';
ALTER TABLE updates ADD COLUMN held TEXT NOT NULL DEFAULT '[]';
ALTER TABLE updates ADD COLUMN warnings TEXT NOT NULL DEFAULT '{}';
UPDATE updates SET issue = (SELECT max(id) FROM issues WHERE issues.id <= updates.id);
CREATE INDEX updates_of_issue ON updates (issue);

-- Each stock that was entered, for 'buying' or 'selling'. `stated` is what the study's `stock_today` then was.
CREATE TABLE stocks (update_id INTEGER NOT NULL, plan TEXT NOT NULL, stock REAL NOT NULL, origin TEXT NOT NULL, stated REAL);

-- What became of the price that a forecast started from: '', 'corrected' or 'withdrawn'. The latest mark stands.
CREATE TABLE marks (update_id INTEGER NOT NULL, issue INTEGER NOT NULL, mark TEXT NOT NULL);

-- The user's own forecasts. Each was entered while `issue` was in force, and the latest of an origin and horizon stands.
CREATE TABLE views (
    update_id INTEGER NOT NULL, issue INTEGER NOT NULL, horizon INTEGER NOT NULL, price REAL NOT NULL, reason TEXT NOT NULL
);

-- Real deals. The latest row of each `number` stands. `side` is 'bought' or 'sold'. `status` is 'taken', 'accepted', 'held'
-- (for the reason `doubt`), 'removed' (by the user) or 'dropped' (by a later version of its spreadsheet). `book` is the same
-- for all versions of one spreadsheet, and 0 for a typed deal.
CREATE TABLE deals (
    update_id INTEGER NOT NULL, number INTEGER NOT NULL, date TEXT NOT NULL, side TEXT NOT NULL, quantity REAL NOT NULL,
    price REAL NOT NULL, status TEXT NOT NULL, doubt TEXT NOT NULL, file TEXT NOT NULL, book INTEGER NOT NULL
);

-- The lots held of each future, negative if short. The latest stands.
CREATE TABLE positions (update_id INTEGER NOT NULL, future TEXT NOT NULL, lots INTEGER NOT NULL);

-- What the plans said, for the record of deals. The latest `value` of each `kind` and `date` stands. 'used' is the use that
-- a mix advised for that day; 'bought' and 'sold' are the mean price of that month's orders, had the plan been followed.
CREATE TABLE plan_figures (update_id INTEGER NOT NULL, kind TEXT NOT NULL, date TEXT NOT NULL, value REAL);
