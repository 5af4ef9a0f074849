// A plugin that does for a test what a person does in DSH's web page, which the SDK cannot.
import {writeFileSync} from 'node:fs'
import {createServer} from 'node:http'
import {json} from 'node:stream/consumers'

export const name = 'driver'
export const inject = ['agents', 'commands', 'sessions']

export async function apply(ctx, {portFile}) {
  const actions = {
    command: async (agent, {line}) => (await ctx.commands.execute(agent, line, [], new AbortController().signal)).result,
    async fork({session, options}, {child}) {
      const seed = session.snapshotEvents()
      const meta = {cwd: session.header.cwd, parentSession: session.id, isSeeded: true}
      const made = await ctx.agents.create({sessionId: child, seed, inheritedEventCount: seed.length, meta, agentOptions: options})
      await ctx.sessions.flush(made.agent.session)
      return {}
    },
    // What every provider's adapter is given, before its own clean-up.
    messages: ({session}) => session.deriveMessages(),
  }
  const server = createServer(async (request, response) => {
    const {action, key, ...details} = await json(request)
    try {
      response.end(JSON.stringify(await actions[action](ctx.agents.get(key), details)))
    } catch (error) {
      response.writeHead(500, error.message).end()
    }
  })
  await new Promise(listening => server.listen(0, '127.0.0.1', listening).unref())
  writeFileSync(portFile, String(server.address().port))
}
