// Offering the server's model tools to DSH's agents.
import {readFile, writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import {sessionPath} from './server.js'
import {textBlocks} from './surface.js'

const UNAVAILABLE = 'This tool is unavailable at the moment. Carry on without it.'
const PATIENCE_MS = 30_000

/** A changed tool list costs the prompt cache, so the last one serves while the server is down. */
export async function offerTools(ctx, server) {
  const definitions = await fetched(server).catch(() => remembered(server)).catch(() => null)
  if (!definitions) {
    server.onAnswer = () => {
      server.onAnswer = () => {}
      offerTools(ctx, server)
    }
  }
  for (const definition of definitions ?? []) {
    try {
      ctx.tools.register(tool(server, definition))
    } catch (error) {
      ctx.logger.warn(`contextui cannot offer the tool ${definition?.name}: ${error.message}`)
    }
  }
}

const file = server => join(server.home, 'dsh-tools.json')
const remembered = async server => [...JSON.parse(await readFile(file(server), 'utf8'))]

async function fetched(server) {
  const definitions = [...(await server.call('GET', '/sessions/dsh/tools?format=dsh')).items]
  if (server.home) await writeFile(file(server), JSON.stringify(definitions)).catch(() => {})
  return definitions
}

function tool(server, {name, description, parameters}) {
  return {
    name,
    description,
    parameters,
    output: {schema: {type: 'string'}, render: (_, text) => textBlocks(text)},
    async execute(given, {agent}) {
      const path = `${sessionPath(agent.session.id)}/tools/${encodeURIComponent(name)}`
      try {
        return String((await server.call('POST', path, given ?? {}, {patience: PATIENCE_MS})).text)
      } catch (error) {
        return ['invalid', 'not_found'].includes(error.code) ? `Error: ${error.detail}` : UNAVAILABLE
      }
    },
  }
}
