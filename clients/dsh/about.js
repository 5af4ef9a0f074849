// The facts about a session that the server shows and plans with.

export function about(ctx, agent, {title, offersTools}) {
  const {header} = agent.session
  const {model, contextWindow} = agent.session.requestContext() ?? {}
  return {
    harness: 'dsh',
    lends_model: true,
    offers_tools: offersTools,
    project: header.cwd ?? '',
    // A branch that the person made names its parent too, but is a session in its own right.
    parent: header.origin === 'subagent' ? header.parentSession : '',
    forked_from: header.isSeeded ? header.parentSession : '',
    title: title?.slice(0, 200),
    model,
    window: contextWindow,
    compacts_at: contextWindow && compactsAt(ctx, agent, contextWindow),
  }
}

/** DSH's own rule, with the settings of this agent's compaction engine. */
function compactsAt(ctx, agent, window) {
  const engine = ctx.get('compaction') ?? ctx.get('agentPresets')?.serviceFor(agent, 'compaction')
  if (!engine?.config?.auto) return null
  const {provider, model, maxTokens = 0} = agent.session.requestHeader().config
  const special = engine.config.modelPolicies?.find(policy => policy.provider === provider && policy.model === model)
  const {thresholdRatio, headroomTokens} = {...engine.config, ...special}
  const threshold = Math.floor(Math.min(window * thresholdRatio, window - maxTokens - headroomTokens))
  return threshold > 0 ? threshold : null
}
