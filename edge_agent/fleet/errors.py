"""Errors that the API answers with a status other than 400."""

from edge_agent.errors import UserError


class NotFoundError(UserError):
    """There is no such thing on this server."""


class ConflictError(UserError):
    """The request is well formed, and what the server holds stands in its way."""


class ForbiddenError(UserError):
    """The caller's role does not allow this."""


class AllowanceError(UserError):
    """A vehicle has uploaded more driving time than it may for now."""
