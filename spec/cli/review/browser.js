// Tries report pages in Chromium: it runs in the folder that .ci/checks/report fills.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

let browser;

before(async () => {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
});

after(() => browser.close());

/** A test on one page, which also fails if the page logs an error, opens a dialog or asks for anything. */
function onPage(file, title, body, options = {}) {
  test(`${file}: ${title}`, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url() === url || faults.push(request.url()));
    page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
    await page.goto(url);
    assert.deepEqual(faults, []);
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const modelNames = (page) => page.$$eval("#routes .strong", (names) => names.map((name) => name.firstChild.data));
const status = (page, table) => page.textContent(`#${table} [role=status]`);

onPage("moved.html", "draws each stage of each route", async (page) => {
  assert.deepEqual(await texts(page, ".box strong"), [
    ...["a", "b", "project_a", "project_b"],
    ...["project_a_physical", "project_b_physical", "project_a_published", "finance_published"],
  ]);
  assert.equal(await page.locator("#flow path").count(), 6);
  assert.deepEqual(await texts(page, "#totals dd"), ["2", "2", "7", "6"]);
});

onPage("moved.html", "shows a move as its old name and its new one", async (page) => {
  assert.deepEqual(await texts(page, "#changes .name"), [
    "project_b_published.finance.revenue → finance_published.finance.revenue",
    "project_b_published.ops.schemas → finance_published.ops.schemas",
  ]);
});

onPage("moved.html", "searches, narrows and sorts", async (page) => {
  await page.fill("#search", "PAID sales_team");
  assert.deepEqual(await modelNames(page), ["sales.orders"]);
  await page.fill("#search", "(nowhere");
  assert.equal(await status(page, "routes"), "Nothing to show.");
  await page.fill("#search", "");
  await page.click(".box[title=finance_published]");
  assert.deepEqual(await modelNames(page), ["finance.revenue", "ops.schemas"]);
  await page.click("#route-filter button");
  await page.click("#routes th:first-child button");
  assert.deepEqual((await modelNames(page)).slice(0, 2), ["south.orders", "sales.raw_orders"]);
});

onPage("moved.html", "follows the reader's colour scheme", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
});

onPage(
  "moved.html",
  "fits a phone",
  async (page) => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375),
  { viewport: { width: 375, height: 700 } },
);

onPage("markup.html", "keeps markup as text", async (page) => {
  const markup = readFileSync("markup.txt", "utf8");
  assert.deepEqual(await texts(page, "#routes .about"), [markup]);
  assert.deepEqual(await modelNames(page), [`sales."${markup}"`]);
  assert.equal((await texts(page, ".box strong"))[0], markup);
  assert.ok((await page.textContent("#changes")).includes(markup));
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
});

onPage("shaped.html", "draws, counts and finds every view of a model", async (page) => {
  assert.deepEqual((await texts(page, ".box strong")).slice(-2), ["europe", "published"]);
  assert.deepEqual(await texts(page, "#totals dd"), ["1", "1", "2", "2"]);
  assert.match(await page.innerText("#routes"), /europe\.crm\.people[^]*region = 'eu'[^]*no view/);
  await page.fill("#search", "eu_readers");
  assert.deepEqual(await modelNames(page), ["crm.people"]);
  await page.fill("#search", "");
  await page.click(".box[title=europe]");
  assert.deepEqual(await modelNames(page), ["crm.people"]);
});

onPage("shaped.html", "marks what shows readers more", async (page) => {
  assert.deepEqual(await texts(page, "#changes .widens"), [
    "newly shows ssn",
    "changes the mask on email '<b>' || emailwas md5(email)",
  ]);
  assert.equal(await page.locator("b").count(), 0);
  await page.click("#plan-kinds .error");
  assert.equal(await status(page, "changes"), "1–1 of 1");
});

onPage("affected.html", "shows who is affected, the worst first", async (page) => {
  assert.deepEqual(await texts(page, "#audience .name"), ["published.crm.leads", "published.crm.people"]);
  await page.click("#affected-fates .breaks");
  assert.deepEqual(await texts(page, "#audience .reader"), [
    "bi.main.board (dbt, project bi)",
    "the dashboard weekly (owner <b>Sales)",
  ]);
  assert.equal(await page.locator("b").count(), 0);
});

onPage("shaped.html", "has no such section where nobody is", async (page) => {
  assert.ok(await page.isHidden("#affected"));
});

onPage("no-plan.html", "shows the routes, and why there is no plan", async (page) => {
  assert.match(await page.innerText(".notice.error"), /No plan can be made[^]*events\.sql/);
  assert.deepEqual(await modelNames(page), ["sales.events"]);
});

onPage("large.html", "keeps the document small at 10,000 models and 500 catalogs", async (page) => {
  assert.ok((await page.locator("*").count()) < 2000);
  assert.equal(await status(page, "routes"), "1–50 of 10,000");
  await page.click("#routes .pager button:last-child");
  assert.equal(await status(page, "routes"), "51–100 of 10,000");
  await page.fill("#search", "m9999");
  assert.deepEqual(await modelNames(page), ["sales.m9999"]);
  await page.fill("#search", "");
  await page.locator(".box", { hasText: "492 others" }).last().click();
  assert.equal(await status(page, "routes"), "1–50 of 9,840");
  assert.equal(await status(page, "changes"), "1–10 of 20,000");
  await page.click("#plan-kinds .build");
  assert.equal(await status(page, "changes"), "1–10 of 10,000");
});
