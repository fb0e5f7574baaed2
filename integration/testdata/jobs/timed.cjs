// Prints when its first blank page is ready, in milliseconds since 1970. Then, for each line of its input, it works in a new context,
// and prints how long the work and the whole visit took. The work is to load a page or, for a number, to make that many quick calls.
// RECORD turns on one of Playwright's own recorders.
const { createInterface } = require('node:readline');

const { driver, launch, url, dir } = JSON.parse(process.env.JOB);
const record = process.env.RECORD;

async function withPlaywright() {
  const browser = await require('playwright-core').chromium.launch(launch);
  async function open() {
    const context = await browser.newContext(record === 'har' ? { recordHar: { path: `${dir}/visit.har` } } : {});
    if (record === 'trace') await context.tracing.start({ screenshots: true, snapshots: true });
    async function close() {
      if (record === 'trace') await context.tracing.stop({ path: `${dir}/visit.zip` });
      await context.close();
    }
    return { page: await context.newPage(), close };
  }
  return { browser, open };
}

async function withPuppeteer() {
  const { executablePath, args, proxy: { server, ...login } } = launch;
  const browser = await require('puppeteer-core').launch({ executablePath, args: [...args, '--no-sandbox', `--proxy-server=${server}`] });
  async function open() {
    const context = await browser.createBrowserContext();
    const page = await context.newPage();
    await page.authenticate(login);
    return { page, close: () => context.close() };
  }
  return { browser, open };
}

async function main() {
  const { browser, open } = await (driver === 'puppeteer' ? withPuppeteer() : withPlaywright());
  /** @param {(page: any) => Promise<unknown>} task */
  async function visit(task) {
    const opened = performance.now();
    const { page, close } = await open();
    const began = performance.now();
    await task(page);
    const [work, ready] = [performance.now() - began, Date.now()];
    await close();
    console.log(JSON.stringify({ ready, work, visit: performance.now() - opened }));
  }
  await visit((page) => page.goto('about:blank'));
  for await (const calls of createInterface(process.stdin)) {
    await visit(async (page) => {
      if (!calls) await page.goto(url);
      for (let left = Number(calls); left > 0; left--) await page.evaluate(() => 1);
    });
  }
  await browser.close();
}

main();
