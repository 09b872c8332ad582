// Pullgate's receiver on Probot and BullMQ: verify, store, answer.
// "stock" is Probot's own server, which logs each request as Pullgate does, and queues the payload.
// "tuned" is its bare middleware, which logs nothing, and queues only the fields that Pullgate does.
const { createServer } = require("node:http");
const { pathToFileURL } = require("node:url");
const { Queue } = require("bullmq");
const Redis = require("ioredis");

async function main([mode, port], env) {
  const { Probot, Server, createNodeMiddleware } = await import(
    pathToFileURL(`${env.NODE_PATH}/probot/lib/exports.js`)
  );
  const queue = new Queue("reviews", { connection: new Redis(env.PULLGATE_REDIS_URL) });
  const options = {
    appId: env.PULLGATE_APP_ID,
    privateKey: env.PULLGATE_PRIVATE_KEY,
    secret: env.PULLGATE_WEBHOOK_SECRET,
    baseUrl: env.PULLGATE_GITHUB_API_URL,
  };
  const app = (bot) =>
    bot.on("pull_request", ({ payload }) => {
      const { repository, pull_request: pull, installation } = payload;
      const fields = { repo: repository.full_name, number: pull.number, head: pull.head.sha, id: installation.id };
      const jobId = `review-${repository.id}-${pull.number}`;
      return queue.add("review", mode === "stock" ? payload : fields, { jobId });
    });
  if (mode === "stock") {
    const address = { host: "127.0.0.1", port: Number(port), webhookPath: "/webhook" };
    const server = new Server({ Probot: Probot.defaults(options), ...address });
    await server.load(app);
    await server.start();
  } else {
    const probot = new Probot({ ...options, logLevel: "warn" });
    createServer(await createNodeMiddleware(app, { probot, webhooksPath: "/webhook" })).listen(port, "127.0.0.1");
  }
}

main(process.argv.slice(2), process.env);
