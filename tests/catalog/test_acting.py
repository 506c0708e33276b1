import pytest

from agent_reach.catalog.acting import acts


def cases(names="", summaries="", paths=""):
    return [
        *((name, "", "") for name in names.split()),
        *(("op7", summary.strip(), "") for summary in summaries.split("|") if summary),
        *(("", "", path) for path in paths.split()),
    ]


ACTING = cases(
    names="""
        cancelOrder revokeInvitation delete_user exec execCommand logout logOut sign_out userLogout sendSms
        resetPassword repoDelete orders_cancel orders.cancel Orders_Cancel repoDeleteBranch adminRunCron runJob
        runQuery runJobById deleteLogs clearHistory updateStatus cancelorder deleteuser sendsms DELETE_ORDER
        cancelOrderUsingGET_1 orders_cancel_get getOrCreateCart getAndDelete getLogout doLogout batchDelete
        softDeleteUser deleteList queryCancel refundOrder orderRefund passwordReset cacheClear user_disable
        deletePolicy triggerBuild v2CancelOrder unsubscribe restartServer approveRequest markAsRead
        订单取消 删除部门 order_取消 SearchController_deleteIndex getDeleteUser
    """,
    summaries="""
        Delete an order | Deletes an order | Cancels the subscription. | Permanently removes a user | Order cancel
        | Logs out current logged in user session | Log the user out | Sign out | This endpoint revokes a token
        | [Admin] Reset a password | Deprecated. Sends a reminder | Runs the job | Refunds a payment | Executes SQL
        | Fetches the next message and deletes it | Resets password for a user | Applies a coupon | Stop server
        | This endpoint allows you to delete a user | Admin only. Deletes the user. | Orders - Cancel an order
        | Endpoint for deleting a user | 统计报表删除
        | Cancel order and return its status | Used to delete orders | Triggers a build
        | 删除部门 | 取消订单 | 订单取消 | 批量删除用户 | 根据ID删除部门 | 退出登录 | 发送验证码 | 重置密码 | 执行任务
        | 删除登录日志 | 删除记录 | 清空列表 | 更新状态 | 查询并删除过期订单 | 取消订单并返回详情 | 删除已取消的订单
        | 启动定时任务 | 【管理员】禁用账号 | 删除查询条件 | 刪除訂單
    """,
    paths="""
        /orders/{id}/cancel /logout /logout.php /delete/{id} /delete/order /jobs/{id}/run /api/deleteUser
        /orders/{id}:cancel /index.php?action=delete /password-reset
    """,
)
READING = cases(
    names="""
        import_errors
        getCancelledOrders listExecutions getCancelReason getRunLogs getcancelledorders cancelledOrders deletedUsers
        executions canDelete isDeleted previewDelete checkCancel cancelReasons orderCancelReason runLogs syncStatus
        refund_list refundQuery refundGet repoGetArchive repoGetLatestRelease issueListBlocks actionRunLogs runById
        getPasswordReset listUsersToDelete getAutoDelete get_guild_ban notifyGetThread settings address dataset
        blockchainHeight runtime changelog latestUpdate senders cancellable getSendStatus exportOrders startTime
        getOrdersUsingGET releaseNotes 查询已删除的部门 获取删除记录
    """,
    summaries="""
        List deleted orders | Get the cancel reason | Returns the orders to delete | Deleted orders | Refunds
        | Refunds of an order | Set of tags | Updates since a time | Run logs | Check whether an order can be cancelled
        | List the users who may read and delete | Get start and stop times | Orders that a user may cancel
        | Lists orders. Delete one with its id. | Logs of a job | Login history | Execution status
        | 查询已删除的部门 | 获取删除记录 | 已删除的部门 | 删除记录列表 | 删除记录查询 | 取消原因 | 登录日志列表
        | 订单退款状态 | 根据创建时间查询订单 | 是否可以删除 | 待审核列表 | 执行日志 | 角色修改使用的菜单列表 | 退款查询
        | 获取已取消订单 | 查询订单是否取消 | 获取系统设置 | 退款记录 | Executes a search query
        | 分析社区里各类资源的使用情况和分配是不是公平
    """,
    paths="/orders /orders/cancelled /runs/{id} /refund/{id} /runs/{id}/logs /cancel/reasons /settings / /{id}",
)


@pytest.mark.parametrize(("name", "summary", "path"), ACTING)
def test_words_that_act(name, summary, path):
    assert acts(name, summary, path)


@pytest.mark.parametrize(("name", "summary", "path"), READING)
def test_words_that_only_name_an_act(name, summary, path):
    assert not acts(name, summary, path)


@pytest.mark.parametrize(
    ("name", "summary", "path", "expected"),
    [
        ("getOrder", "Delete an order", "/orders", True),
        ("deleteOrder", "Get an order", "/orders", True),
        ("order7", "", "/orders/{id}/cancel", True),
        ("getOrdersIdCancel", "", "/orders/{id}/cancel", True),
        ("getRefund", "", "/orders/{id}/refund", False),
        ("getCancelForm", "", "/orders/{id}/cancel", False),
        ("workflowRun", "Get a workflow run", "/runs/{id}", False),
        ("", "获取配置", "/set-config", False),
    ],
)
def test_a_plain_act_wins_and_a_doubtful_one_gives_way(name, summary, path, expected):
    assert acts(name, summary, path) is expected
