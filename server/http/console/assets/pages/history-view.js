// A table's commits, newest first.

import { pagesOf } from "../lib/api.js";
import { html } from "../lib/dom.js";
import { fileCounts } from "../lib/format.js";
import { tableHref } from "../lib/routes.js";
import { operation } from "../lib/symbols.js";
import { Grid } from "../parts/grid.js";
import { author, card, chips, pager, time } from "../parts/widgets.js";

/** @import {Message} from "../lib/api.js" */
/** @import {ViewContext} from "./table-page.js" */

const PAGE_SIZE = 100;

/** @param {ViewContext} context */
export async function historyView({ table, signal }) {
  const link = ({ version }) =>
    html("a", { href: tableHref(table, { tab: "files", commit: version }) }, `v${version}`);
  const grid = new Grid("History", [
    { title: "Version", cell: link },
    { title: "Time", cell: (commit) => time(commit.time) },
    { title: "Writer", cell: (commit) => author(commit) },
    { title: "Operation", cell: (commit) => operation(commit.operation) },
    { title: "Base", cell: ({ base_version: base }) => Number(base) > 0 && `v${base}` },
    { title: "Files", cell: (commit) => html("span.unbroken", {}, fileCounts(commit)) },
    { title: "Snapshot", cell: (commit) => exactSnapshot(commit, "span.code") },
    { title: "Notes", cell: (commit) => chips(commitNotes(commit)) },
  ]);
  const pages = pagesOf("ListHistory", { table, page_size: PAGE_SIZE }, signal);
  const more = pager(await pages(), pages, (page) => grid.add(page.commits));
  const hint = html("span.muted", {}, "Choose a version to see what it changed");
  return card("Commits", hint, grid.element, more);
}

/**
 * What only some commits have: a branch, a rebase, a stream's batch, labels.
 * @param {Message} commit A CommitInfo.
 * @returns {string[]}
 */
export function commitNotes(commit) {
  const { branch, rebased, stream, labels, source_version: source } = commit;
  const undone = commit.undone_versions.map((/** @type {string} */ each) => `undoes v${each}`);
  const reconciled = Number(commit.reconciled_vectors) > 0 && "reconciled";
  const notes = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const batch = stream && `${stream.app_id} batch ${stream.batch}`;
  const from = Number(source) > 0 && `from v${source}`;
  const where = branch && `branch ${branch}`;
  return [where, rebased && "rebased", reconciled, ...undone, from, batch, ...notes.sort()].filter(
    Boolean,
  );
}

// A snapshot that holds later commits too is not shown, as people roll back to what they see.
export function exactSnapshot(commit, tag) {
  return commit.snapshot_is_exact && html(tag, {}, commit.snapshot_id);
}
