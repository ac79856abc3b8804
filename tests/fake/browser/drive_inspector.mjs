// Uses the inspector as a person would, and prints what it saw: URL, Chromium's path, a folder for screenshots.
import { chromium } from "playwright-core";

const [url, executablePath, folder] = process.argv.slice(2);
const args = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const browser = await chromium.launch({ executablePath, args });
const permissions = ["clipboard-read", "clipboard-write"];
const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions });
const page = await context.newPage();
const seen = { errors: [], foreign: [] };
page.on("pageerror", (error) => seen.errors.push(error.message));
page.on("dialog", (dialog) => seen.errors.push(`dialog: ${dialog.message()}`));
page.on("request", (request) => request.url().startsWith(url) || seen.foreign.push(request.url()));

const ask = (input) => fetch(`${url}/v1/responses`, { method: "POST", body: JSON.stringify({ model: "m", input }) });
const detail = async (heading) => {
  await page.locator("main h2", { hasText: heading }).waitFor();
  return page.innerText("main");
};
async function screenshots(name) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
    seen[colorScheme] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  }
}

await page.goto(`${url}/_fake/`);
await page.getByLabel("needs its token").fill("the-token");
await page.getByRole("button", { name: "Connect" }).click();
await page.getByText("live").waitFor();

await page.getByRole("button", { name: "#2" }).click();
seen.broken = await detail("Request 2");
await screenshots("cache");
for (const title of ["Items", "Headers", "Raw bytes", "Frames sent"]) await page.locator("summary", { hasText: title }).click();
await page.getByText("response.completed").waitFor();
seen.opened = await page.innerText("main");

const markup = '<img src=x onerror="alert(1)"> is only text';
await ask(markup);
await page.getByRole("button", { name: "#3" }).click();
seen.unmatched = await detail("Request 3");
seen.images = await page.locator("img").count();
seen.list = await page.innerText("#list");
await screenshots("unmatched");
await page.getByRole("button", { name: "Copy" }).click();
await page.getByText("Copied.").waitFor();
seen.copied = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
await page.getByRole("button", { name: "Append to script" }).click();
await page.getByText("Appended.").waitFor();
seen.resent = (await ask(markup)).status;

await page.getByRole("button", { name: "Script", exact: true }).click();
seen.remaining = await page.locator(".row", { hasText: "remaining" }).first().innerText();
await page.getByRole("button", { name: "OAuth" }).click();
await page.getByRole("button", { name: "token:refresh_token" }).click();
seen.oauth = await detail("token:refresh_token");
await screenshots("oauth");

await page.getByRole("button", { name: "Clear journal" }).click();
await page.getByText("No OAuth requests yet.").waitFor();

const second = await context.newPage();
await second.goto(`${url}/_fake/#token=the-token`);
await second.getByText("No requests yet.").waitFor();
seen.address = second.url();
await browser.close();
console.log(JSON.stringify(seen));
