// Offering each of DSH's agents the model tools of its session.
//
// Tools are registered for all and masked for some: one that is registered for a single agent
// would escape the filter that DSH puts on a subagent's tools.
import {readFileSync} from 'node:fs'
import {writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import {sessionPath} from './server.js'
import {textBlocks} from './surface.js'

const UNAVAILABLE = 'This tool is unavailable at the moment. Carry on without it.'
const PATIENCE_MS = 30_000

const named = tools => tools.map(({name}) => name)

export class Toolbox {
  #registered = new Set()
  #offers = new Map() // for each live agent: its `names`, and `unmask`
  #known = new Map() // every definition that the server has given
  #usual = [] // the names that it last gave a new session

  constructor(ctx, server) {
    Object.assign(this, {ctx, server})
    try {
      const {known, usual} = JSON.parse(readFileSync(this.#file, 'utf8'))
      ;[this.#known, this.#usual] = [new Map(known), [...usual]]
    } catch {
      // The server has never answered.
    }
  }

  /** A changed list costs the prompt cache, so the last one serves while the server is down. */
  async offer(agent) {
    const held = agent.session.requestHeader()?.tools
    const answer = await this.#fetch(agent.session.id, {isNew: !held}).catch(() => null)
    const names = answer ?? (held ? named(held) : this.#usual)
    this.#offers.set(agent, {...this.#offers.get(agent), names})
    const added = names.filter(name => this.#register(name))
    for (const each of added.length ? this.#offers.keys() : [agent]) this.#mask(each)
    return answer !== null
  }

  reaches(agent) {
    return [...this.#registered].some(name => this.ctx.tools.get(name, agent))
  }

  forget(agent) {
    this.#offers.delete(agent)
  }

  get #file() {
    return join(this.server.home, 'dsh-tools.json')
  }

  async #fetch(id, {isNew}) {
    const {items} = await this.server.call('GET', `${sessionPath(id)}/tools?format=dsh`)
    for (const definition of items) this.#known.set(definition.name, definition)
    if (isNew) this.#usual = named(items)
    const memory = JSON.stringify({known: [...this.#known], usual: this.#usual})
    if (this.server.home) await writeFile(this.#file, memory).catch(() => {})
    return named(items)
  }

  #register(name) {
    if (this.#registered.has(name) || !this.#known.has(name)) return false
    try {
      this.ctx.tools.register(tool(this.server, this.#known.get(name)))
      return this.#registered.add(name)
    } catch (error) {
      this.ctx.logger.warn(`contextui cannot offer the tool ${name}: ${error.message}`)
    }
  }

  #mask(agent) {
    const offer = this.#offers.get(agent)
    const deny = [...this.#registered].filter(name => !offer.names.includes(name))
    offer.unmask?.()
    offer.unmask = deny.length ? agent.ctx.get('tools').restrict({deny}) : undefined
  }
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
