// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {Assets} from "./Assets.sol";

// Events, `deposit`, `fillRelay` and `fillStatuses` follow SpokePool.sol in across-protocol/contracts.

struct RelayData {
    bytes32 depositor;
    bytes32 recipient;
    bytes32 exclusiveRelayer;
    bytes32 inputToken;
    bytes32 outputToken;
    uint256 inputAmount;
    uint256 outputAmount;
    uint256 originChainId;
    uint256 depositId;
    uint32 fillDeadline;
    uint32 exclusivityDeadline;
    bytes message;
}

contract SpokePool {
    struct RelayExecutionInfo {
        bytes32 updatedRecipient;
        bytes32 updatedMessageHash;
        uint256 updatedOutputAmount;
        uint8 fillType;
    }

    address private constant WETH = 0x4200000000000000000000000000000000000006;
    uint256 private constant FILLED = 2;
    address private immutable dataworker = msg.sender;
    uint32 public numberOfDeposits;
    mapping(bytes32 => uint256) public fillStatuses;

    event FundsDeposited(
        bytes32 inputToken,
        bytes32 outputToken,
        uint256 inputAmount,
        uint256 outputAmount,
        uint256 indexed destinationChainId,
        uint256 indexed depositId,
        uint32 quoteTimestamp,
        uint32 fillDeadline,
        uint32 exclusivityDeadline,
        bytes32 indexed depositor,
        bytes32 recipient,
        bytes32 exclusiveRelayer,
        bytes message
    );
    event FilledRelay(
        bytes32 inputToken,
        bytes32 outputToken,
        uint256 inputAmount,
        uint256 outputAmount,
        uint256 repaymentChainId,
        uint256 indexed originChainId,
        uint256 indexed depositId,
        uint32 fillDeadline,
        uint32 exclusivityDeadline,
        bytes32 exclusiveRelayer,
        bytes32 indexed relayer,
        bytes32 depositor,
        bytes32 recipient,
        bytes32 messageHash,
        RelayExecutionInfo relayExecutionInfo
    );

    error ExpiredFillDeadline();
    error MsgValueDoesNotMatchInputAmount();
    error RelayFilled();

    function deposit(
        bytes32 depositor,
        bytes32 recipient,
        bytes32 inputToken,
        bytes32 outputToken,
        uint256 inputAmount,
        uint256 outputAmount,
        uint256 destinationChainId,
        bytes32 exclusiveRelayer,
        uint32 quoteTimestamp,
        uint32 fillDeadline,
        uint32 exclusivityDeadline,
        bytes memory message
    ) external payable {
        if (msg.value > 0) {
            require(_address(inputToken) == WETH && msg.value == inputAmount, MsgValueDoesNotMatchInputAmount());
            Assets.run(WETH, msg.value, abi.encodeWithSignature("deposit()"));
        } else {
            Assets.pull(_address(inputToken), msg.sender, address(this), inputAmount);
        }
        emit FundsDeposited(
            inputToken,
            outputToken,
            inputAmount,
            outputAmount,
            destinationChainId,
            numberOfDeposits++,
            quoteTimestamp,
            fillDeadline,
            exclusivityDeadline,
            depositor,
            recipient,
            exclusiveRelayer,
            message
        );
    }

    /// Anyone may fill on any terms, since this chain knows of no deposit. A wallet gets ether by an inner call, with no log.
    function fillRelay(RelayData memory relay, uint256 repaymentChainId, bytes32 repaymentAddress) external {
        require(relay.fillDeadline >= block.timestamp, ExpiredFillDeadline());
        bytes32 relayHash = keccak256(abi.encode(relay, block.chainid));
        require(fillStatuses[relayHash] != FILLED, RelayFilled());
        fillStatuses[relayHash] = FILLED;
        bytes32 messageHash = relay.message.length == 0 ? bytes32(0) : keccak256(relay.message);
        emit FilledRelay(
            relay.inputToken,
            relay.outputToken,
            relay.inputAmount,
            relay.outputAmount,
            repaymentChainId,
            relay.originChainId,
            relay.depositId,
            relay.fillDeadline,
            relay.exclusivityDeadline,
            relay.exclusiveRelayer,
            repaymentAddress,
            relay.depositor,
            relay.recipient,
            messageHash,
            RelayExecutionInfo(relay.recipient, messageHash, relay.outputAmount, 0)
        );
        (address token, address to) = (_address(relay.outputToken), _address(relay.recipient));
        if (token != WETH) return Assets.pull(token, msg.sender, to, relay.outputAmount);
        Assets.pull(WETH, msg.sender, address(this), relay.outputAmount);
        bool wallet = to.code.length == 0 || bytes3(to.code) == 0xef0100;
        if (wallet) Assets.run(WETH, 0, abi.encodeWithSignature("withdraw(uint256)", relay.outputAmount));
        Assets.pay(wallet ? address(0) : WETH, to, relay.outputAmount);
    }

    /// Stands for `executeRelayerRefundLeaf`, which pays in tokens, so ether comes back as WETH, and names no deposit.
    function refund(address token, address to, uint256 amount) external {
        require(msg.sender == dataworker);
        Assets.pay(token, to, amount);
    }

    receive() external payable {}

    function _address(bytes32 word) private pure returns (address) {
        return address(uint160(uint256(word)));
    }
}
