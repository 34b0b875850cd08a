"""Orecast's recurrent networks in PyTorch, with a bare training loop: the other side of `recurrent.py`."""

import time

import torch
from torch import nn


class Recurrent(nn.Module):
    def __init__(self, model, channels, steps):
        super().__init__()
        self.cell = {"lstm": nn.LSTM, "gru": nn.GRU}[model.cell](channels, model.units, batch_first=True)
        self.dense = nn.Sequential(nn.Dropout(model.dropout), nn.Linear(model.units, steps))

    def forward(self, x, calendar):
        return self.dense(self.cell(x)[0][:, -1])


class Scorer(nn.Module):
    def __init__(self, model, features, choices):
        super().__init__()
        self.keys = nn.Linear(features, model.attention_size)
        self.query = nn.Linear(2 * model.units, model.attention_size, bias=False)
        self.v = nn.Parameter(torch.zeros(model.attention_size))
        self.preference = nn.Parameter(torch.zeros(choices))

    def forward(self, keys, state):
        return torch.tanh(keys + self.query(torch.cat(state, 1))[:, None]) @ self.v + 4 * self.preference


class MultiLevel(nn.Module):
    """As in ours, attention keys are found once, outside the loops over time."""

    def __init__(self, model, markets, variables, factors, steps):
        super().__init__()
        self.shape, self.units, self.share = (markets, variables), model.units, model.prior_weight
        self.local = Scorer(model, model.window, variables)
        self.wide = Scorer(model, 2 * model.window, markets)
        self.temporal = Scorer(model, model.units, model.window)
        self.u = nn.Parameter(torch.randn(variables) / variables)
        self.fuse = nn.Linear(factors, model.attention_size, bias=False)
        self.marks = nn.Parameter(torch.zeros(steps, 1, model.attention_size))
        self.encoder = nn.LSTMCell(variables + markets, model.units)
        self.decoder = nn.LSTMCell(1 + model.attention_size + model.units, model.units)
        self.dense = nn.Sequential(nn.Dropout(model.dropout), nn.Linear(2 * model.units, 1))

    def encode(self, x, state):
        own, prices, states = x[:, :, 0], x[..., 0], []
        local, wide = self.local.keys(own.mT), self.wide.keys(torch.cat([prices, x @ self.u], 1).mT)
        for row in range(x.shape[1]):
            a = self.local(local, state).softmax(1) * self.shape[1]
            b = ((1 - self.share) * self.wide(wide, state) + self.share).softmax(1) * self.shape[0]
            state = self.encoder(torch.cat([a * own[:, row], b * prices[:, row]], 1), state)
            states.append(state[0])
        return torch.stack(states, 1)

    def forward(self, x, calendar):
        state = (torch.zeros(len(x), self.units),) * 2
        states, y, outputs = self.encode(x.unflatten(2, self.shape), state), x[:, -1, :1], []
        keys = self.temporal.keys(states)
        for fused in torch.tanh(self.fuse(calendar) + self.marks):
            context = (self.temporal(keys, state).softmax(1)[:, None] @ states)[:, 0]
            state = self.decoder(torch.cat([y, fused, context], 1), state)
            y = self.dense(torch.cat([context, state[0]], 1))
            outputs.append(y)
        return torch.cat(outputs, 1)


def train(model, window, shape, threads, epochs):
    """The seconds that one fit takes."""
    torch.set_num_threads(threads)
    changes, calendar, moves = (
        torch.tensor(array, dtype=torch.float32).nan_to_num()
        for array in (window.features.changes, window.features.calendar, window.moves)
    )
    x = changes.unfold(0, model.window, 1).mT[-model.history :].contiguous()
    calendar, y = calendar[-model.history :], moves[-model.history :]
    network = Recurrent(model, x.shape[2], window.steps) if hasattr(model, "cell") else None
    network = network or MultiLevel(model, *shape, calendar.shape[1], window.steps)
    adam = torch.optim.AdamW(network.parameters(), model.learning_rate, weight_decay=model.weight_decay, fused=True)
    began = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(model.batch_size):
            adam.zero_grad()
            nn.functional.mse_loss(network(x[rows], calendar[rows]), y[rows]).backward()
            adam.step()
    return time.perf_counter() - began
