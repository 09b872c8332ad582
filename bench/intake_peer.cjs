// The same job as Pullgate's receiver on Probot and BullMQ: verify, store the fields needed, answer.
const { createServer } = require("node:http");
const { pathToFileURL } = require("node:url");
const { Queue } = require("bullmq");
const Redis = require("ioredis");

async function main() {
  const { Probot, createNodeMiddleware } = await import(pathToFileURL(`${process.env.NODE_PATH}/probot/lib/exports.js`));
  const queue = new Queue("reviews", { connection: new Redis(process.env.PULLGATE_REDIS_URL) });
  const probot = new Probot({
    appId: process.env.PULLGATE_APP_ID,
    privateKey: process.env.PULLGATE_PRIVATE_KEY,
    secret: process.env.PULLGATE_WEBHOOK_SECRET,
    baseUrl: process.env.PULLGATE_GITHUB_API_URL,
    logLevel: "warn",
  });
  const app = (bot) =>
    bot.on("pull_request", ({ payload: { repository, pull_request: pull, installation } }) =>
      queue.add(
        "review",
        { repo: repository.full_name, number: pull.number, head: pull.head.sha, installation: installation.id },
        { jobId: `review-${repository.id}-${pull.number}` },
      ),
    );
  const middleware = await createNodeMiddleware(app, { probot, webhooksPath: "/webhook" });
  createServer(middleware).listen(Number(process.argv[2]), "127.0.0.1");
}

main();
